"""What a measure is, and the pairing of runs that all measures share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, Literal, TypeVar

import numpy as np

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.datasets.dataset import dense
from fsdask.errors import QueryError, StudyError, unknown_name
from fsdask.kernels.scaling import unit_length
from fsdask.parameters import Parameters
from fsdask.registry import Registry

Against = Literal["reference", "pairs"]
Function = TypeVar("Function", bound=Callable[..., float])


@dataclass(frozen=True, eq=False)
class Run:
    """One selection. Each group starts with its representative, then nearest its centre first."""

    features: Integers
    groups: Sequence[Integers] | None = None


@dataclass(frozen=True, kw_only=True)
class Measure:
    name: str
    similarity: Callable[..., float]  # of two runs; naming `unit` gets it the data
    parameters: Parameters
    bounds: tuple[float, float]
    against: Against  # the default
    cite: str


MEASURES: Registry[Measure] = Registry("measure", QueryError)


def pairwise_measure(**traits: Any) -> Callable[[Function], Function]:
    def declare(similarity: Function) -> Function:
        name = similarity.__name__
        parameters = Parameters(similarity, leading=2, supplied=["unit"])
        MEASURES.add(
            name, Measure(name=name, similarity=similarity, parameters=parameters, **traits)
        )
        return similarity

    return declare


class Comparison:
    """A measure with its options checked, and the choice of which runs to compare."""

    def __init__(self, name: str, against: str | None, options: Mapping[str, Any]) -> None:
        self.name, self._measure = name, MEASURES[name]
        self.against = self._measure.against if against is None else against
        if self.against not in ("reference", "pairs"):
            raise QueryError(unknown_name("value of 'against'", against, ["reference", "pairs"]))
        try:
            self.options = self._measure.parameters.check(options, kind="option")
        except StudyError as error:
            raise QueryError(f"{name}: {error}") from None
        self.needs_data = "unit" in self._measure.parameters.supplied

    def similarities(self, runs: Sequence[Run], reference: Run | None, X: Any) -> Floats:
        """One value per run, or per pair of runs. X is the data, dense or sparse, if needed."""
        if self.against == "reference":
            runs = [] if reference is None else [reference, *runs]
        keywords = dict(self.options)
        if self.needs_data and runs:
            runs, keywords["unit"] = _on_own_columns(runs, X)
        pairs = combinations(runs, 2) if self.against == "pairs" else product(runs[:1], runs[1:])
        return np.array([self._measure.similarity(a, b, **keywords) for a, b in pairs], dtype=float)


def _on_own_columns(runs: Sequence[Run], X: Any) -> tuple[list[Run], Matrix]:
    """Only the columns that the runs use, at unit length, and the runs renumbered to match."""
    used = np.unique(
        np.concatenate([each for run in runs for each in run.groups or [run.features]])
    )
    renumbered = [
        Run(
            used.searchsorted(run.features), run.groups and list(map(used.searchsorted, run.groups))
        )
        for run in runs
    ]
    return renumbered, unit_length(dense(X[:, used]))
