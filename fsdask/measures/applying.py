"""Applying a measure: its options, which runs it compares, and the mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Mask
from fsdask.errors import QueryError, StudyError, unknown_name
from fsdask.measures.base import MEASURES
from fsdask.measures.selections import SelectionList


@dataclass(frozen=True)
class Outcome:
    values: Floats  # the measure on each subset of the runs that was asked for
    parts: Floats  # one per pair that was compared; none for a measure of the whole collection


class AppliedMeasure:
    """A measure with its options checked, and the choice of which runs to compare."""

    def __init__(self, name: str, against: str | None, options: Mapping[str, Any]) -> None:
        self.measure = measure = MEASURES[name]
        self.against = measure.against if against is None else against
        if self.against not in ("reference", "pairs"):
            raise QueryError(unknown_name("value of 'against'", against, ["reference", "pairs"]))
        if self.against == "reference" and not measure.pairwise:
            raise QueryError(f"{name} judges all the runs together, so it takes no reference.")
        options = dict(options)
        self.undefined = options.pop("undefined", None)
        if not isinstance(self.undefined, Real | None):
            raise QueryError(f"undefined = {self.undefined!r}, but it should be a number.")
        try:
            self.options = measure.parameters.check(options, kind="option")
        except StudyError as error:
            raise QueryError(f"{name}: {error}") from None

    @property
    def bounds(self) -> tuple[float, float]:
        """The measure's range under these options."""
        low, high = self.measure.bounds
        if self.options.get("correction", "none") != "none" or self.options.get("penalty"):
            low = -np.inf  # both subtract from it
        if self.undefined is not None:
            low, high = min(low, float(self.undefined)), max(high, float(self.undefined))
        return low, high

    def apply(self, runs: SelectionList, subsets: Mask) -> Outcome:
        """The measure on subsets of the runs, which are the rows of a mask.

        Against the reference, that is the first run, and every subset must hold it.
        """
        enough = subsets.sum(axis=1) >= 2
        values, parts = np.full(len(subsets), np.nan), np.empty(0)
        if not enough.any():
            return Outcome(values, parts)
        if not self.measure.pairwise:
            whole = self.measure.compute(runs, subsets[enough], **self.options)
            values[enough] = self._imputed(whole)
            return Outcome(values, parts)
        if self.against == "pairs":
            left, right = np.triu_indices(len(runs), 1)
        else:
            left, right = np.zeros(len(runs) - 1, dtype=np.int64), np.arange(1, len(runs))
        parts = self._imputed(self.measure.compute(runs, left, right, **self.options))
        values[enough] = [parts[kept[left] & kept[right]].mean() for kept in subsets[enough]]
        return Outcome(values, parts)

    def _imputed(self, values: Any) -> Floats:
        values = np.asarray(values, dtype=np.float64)
        return (
            values if self.undefined is None else np.where(np.isnan(values), self.undefined, values)
        )
