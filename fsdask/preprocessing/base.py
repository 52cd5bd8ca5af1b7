"""The `Step` class, the decorator that declares a built-in step, and running a list of steps.

A step is two functions. The first takes the training rows, and each of `y`, `categorical` and
`seed` that it names, and returns a state. The second takes that state and any rows, and returns
the transformed rows without changing its argument. A built-in's state holds only arrays and finite
numbers. If a step drops or reorders columns, `state["kept"]` is the input column of each output.

A built-in may also name `batch`, the name of each row's batch. Its second function then gets that
too. None, for the array or for a row, means that the batch is unknown.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsdask.arrays import Integers, Labels, Mask, State, Texts, dense
from fsdask.errors import DataError, StudyError
from fsdask.parameters import Parameters
from fsdask.registry import Registry
from fsdask.seeds import derive_seed
from fsdask.user_code.pickling import Portable

SUPPLIED = ("y", "categorical", "seed")
Fit = Callable[..., State]
Apply = Callable[..., Any]  # the rows may be dense or CSR


class BadValue(DataError):
    """An error in one column. The step gives its position, and the caller adds its name."""

    def __init__(self, column: int, problem: str) -> None:
        super().__init__(problem)
        self.column = column


@dataclass(frozen=True, kw_only=True)
class StepKind:
    """A method such as impute, before its parameters are fixed."""

    name: str
    fit_function: Fit
    apply_function: Apply
    parameters: Parameters
    sparse: bool = False  # takes a CSR matrix as it is
    # The arrays of its state whose last axis is the output column, `kept` aside. None if a value
    # depends on the other features of its row.
    by_column: tuple[str, ...] | None = None
    version: int | str = 1
    is_user_code: bool = False
    portable: Portable | None = None  # the user's code

    @property
    def uses_batch(self) -> bool:
        """Whether it corrects by batch. The training batches are then in `state["batches"]`."""
        return "batch" in self.parameters.supplied


STEPS: Registry[StepKind] = Registry("preprocessing step", StudyError)


def step(*, apply: Apply, **traits: Any) -> Callable[[Fit], Fit]:
    """Declare the fit function of a built-in step, under that function's name."""

    def declare(fit: Fit) -> Fit:
        kind = StepKind(
            name=fit.__name__,
            fit_function=fit,
            apply_function=apply,
            parameters=Parameters(fit, leading=1, supplied=(*SUPPLIED, "batch")),
            **traits,
        )
        STEPS.add(kind.name, kind)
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

    def fit(
        self, X: Any, *, y: Labels, categorical: Mask, seed: int, batch: Texts | None = None
    ) -> State:
        available = {"y": y, "categorical": categorical, "seed": seed, "batch": batch}
        supplied = {name: available[name] for name in self.kind.parameters.supplied}
        state = self.kind.fit_function(self._in_usable_form(X), **supplied, **self.params)
        if "kept" in state and not len(state["kept"]):
            raise DataError("it leaves no feature. Loosen it.")
        return state

    def apply(self, state: State, X: Any, batch: Texts | None = None) -> Any:
        if self.kind.uses_batch:
            return self.kind.apply_function(state, self._in_usable_form(X), batch)
        return self.kind.apply_function(state, self._in_usable_form(X))

    def _in_usable_form(self, X: Any) -> Any:
        return X if self.kind.sparse else dense(X)


def fit_steps(
    steps: Sequence[Step],
    X: Any,
    *,
    y: Labels,
    categorical: Mask,
    feature_names: Texts,
    seed: int,
    batch: Texts | None = None,
) -> tuple[list[State], Any, Integers]:
    """Fit each step on the output of the one before.

    Returns the states, X after the last step, and the original column of each column that is left.
    """
    states = []
    columns: Integers = np.arange(X.shape[1])
    for position, each in enumerate(steps):
        own_seed = derive_seed(seed, each.kind.name, position)
        with _naming_errors(each, feature_names, columns):
            state = each.fit(X, y=y, categorical=categorical[columns], seed=own_seed, batch=batch)
            X = each.apply(state, X, batch)
        states.append(state)
        columns = _kept(state, columns)
    return states, X, columns


def apply_steps(
    steps: Sequence[Step],
    states: Sequence[State],
    X: Any,
    *,
    feature_names: Texts,
    batch: Texts | None = None,
) -> Any:
    """X after every step, given the states from `fit_steps`. The names are for error messages."""
    columns: Integers = np.arange(X.shape[1])
    for each, state in zip(steps, states, strict=True):
        with _naming_errors(each, feature_names, columns):
            X = each.apply(state, X, batch)
        columns = _kept(state, columns)
    return X


def preprocess(
    steps: Sequence[Step],
    train: Any,
    test: Any,
    *,
    y: Labels,
    categorical: Mask,
    feature_names: Texts,
    seed: int,
    train_batch: Texts | None = None,
    test_batch: Texts | None = None,
) -> tuple[Any, Any, Integers]:
    """`fit_steps` on the training rows, then `apply_steps` to the test rows.

    Returns both sets of rows, and the original column of each column that is left.
    """
    states, train, columns = fit_steps(
        steps,
        train,
        y=y,
        categorical=categorical,
        feature_names=feature_names,
        seed=seed,
        batch=train_batch,
    )
    if not test.shape[0]:  # as for the reference; scikit-learn refuses to transform no rows
        return train, train[:0], columns
    test = apply_steps(steps, states, test, feature_names=feature_names, batch=test_batch)
    return train, test, columns


def _kept(state: State, columns: Integers) -> Integers:
    return columns[state["kept"]] if "kept" in state else columns


@contextmanager
def _naming_errors(failing: Step, feature_names: Texts, columns: Integers) -> Iterator[None]:
    """Add the names of the step and of the feature to a step's error."""
    place = f"preprocessing step {failing.kind.name}"
    try:
        yield
    except BadValue as error:
        name = feature_names[columns[error.column]]
        raise DataError(f"{place}: feature {name!r} {error}") from None
    except DataError as error:
        raise DataError(f"{place}: {error}") from None
