"""What a preprocessing step is, and applying several in turn.

A step is a function of the training rows. It also receives `y`, `categorical` or `seed` if it
names them. It returns a `Fitted`, so it never sees a test row until it has been fitted.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fsdask.arrays import Integers, Labels, Mask, Texts, dense
from fsdask.errors import DataError, StudyError
from fsdask.parameters import Parameters
from fsdask.registry import Registry
from fsdask.seeds import derive_seed

SUPPLIED = ("y", "categorical", "seed")


class Fitted(NamedTuple):
    transform: Callable[[Any], Any]  # of any rows; it leaves its argument as it is
    kept: Integers | None = None  # the input column behind each output column, if not all stay


class BadValue(DataError):
    """Raised by a step, which knows a column by its position; `preprocess` supplies the name."""

    def __init__(self, column: int, problem: str) -> None:
        super().__init__(problem)
        self.column = column


Fit = Callable[..., Fitted]


@dataclass(frozen=True)
class StepKind:
    name: str
    fit: Fit
    parameters: Parameters
    sparse: bool = False  # takes a CSR matrix as it is
    version: int | str = 1
    is_user_code: bool = False


STEPS: Registry[StepKind] = Registry("preprocessing step", StudyError)


def step(sparse: bool = False) -> Callable[[Fit], Fit]:
    def declare(fit: Fit) -> Fit:
        parameters = Parameters(fit, leading=1, supplied=SUPPLIED)
        STEPS.add(fit.__name__, StepKind(fit.__name__, fit, parameters, sparse))
        return fit

    return declare


@dataclass(frozen=True)
class Step:
    """A kind of step with fixed parameters."""

    kind: StepKind
    params: dict[str, Any]

    @property
    def definition(self) -> dict[str, Any]:
        return {"step": self.kind.name, "version": self.kind.version, "params": self.params}


def preprocess(
    steps: Sequence[Step],
    train: Any,
    test: Any,
    *,
    y: Labels,
    categorical: Mask,
    feature_names: Texts,
    seed: int,
) -> tuple[Any, Any, Integers]:
    """The training and test rows after every step, and the original column of each that is left."""
    columns: Integers = np.arange(train.shape[1])
    for position, each in enumerate(steps):
        kind = each.kind
        if not kind.sparse:
            train, test = dense(train), dense(test)
        available = {
            "y": y,
            "categorical": categorical[columns],
            "seed": derive_seed(seed, kind.name, position),
        }
        supplied = {name: available[name] for name in kind.parameters.supplied}
        try:
            transform, kept = kind.fit(train, **supplied, **each.params)
            if kept is not None and not len(kept):
                raise DataError("it leaves no feature. Loosen it.")
            train = transform(train)
            test = transform(test) if test.shape[0] else train[:0]
        except BadValue as error:
            name = feature_names[columns[error.column]]
            raise DataError(f"preprocessing step {kind.name}: feature {name!r} {error}") from None
        except DataError as error:
            raise DataError(f"preprocessing step {kind.name}: {error}") from None
        columns = columns if kept is None else columns[kept]
    return train, test, columns
