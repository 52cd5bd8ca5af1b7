"""Applying a measure: checking its options, pairing the selections, and averaging over pairs."""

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
class MeasureValues:
    values: Floats  # one for each subset of the selections
    parts: Floats  # one for each pair that was compared; empty if the measure is not pairwise


class AppliedMeasure:
    """A measure, its checked options, and which selections it compares.

    `against` is "pairs" to compare every two selections, "reference" to compare each with the
    reference, or None for the measure's default.
    """

    def __init__(self, name: str, against: str | None, options: Mapping[str, Any]) -> None:
        measure = MEASURES[name]
        self.measure = measure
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
            low = -np.inf  # a correction or a penalty can take the value below the usual range
        if self.undefined is not None:
            low = min(low, float(self.undefined))
            high = max(high, float(self.undefined))
        return low, high

    def apply(self, selections: SelectionList, subsets: Mask) -> MeasureValues:
        """The measure on each of several subsets of the selections; NaN for fewer than two.

        `subsets` has shape (n_subsets, n_selections). A jackknife passes many subsets, so that
        each pair is compared only once. Against the reference, the first selection is the
        reference, and every subset must include it.
        """
        has_two = subsets.sum(axis=1) >= 2
        values = np.full(len(subsets), np.nan)
        if not has_two.any():
            return MeasureValues(values, np.empty(0))
        if not self.measure.pairwise:
            by_subset = self.measure.compute(selections, subsets[has_two], **self.options)
            values[has_two] = self._with_undefined_replaced(by_subset)
            return MeasureValues(values, np.empty(0))
        if self.against == "pairs":
            left, right = np.triu_indices(len(selections), 1)
        else:
            right = np.arange(1, len(selections))
            left = np.zeros(len(right), dtype=np.int64)
        by_pair = self.measure.compute(selections, left, right, **self.options)
        by_pair = self._with_undefined_replaced(by_pair)
        values[has_two] = [by_pair[kept[left] & kept[right]].mean() for kept in subsets[has_two]]
        return MeasureValues(values, by_pair)

    def _with_undefined_replaced(self, values: Any) -> Floats:
        values = np.asarray(values, dtype=np.float64)
        if self.undefined is None:
            return values
        return np.where(np.isnan(values), self.undefined, values)
