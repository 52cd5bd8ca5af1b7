"""The `Measure` class, the properties that a measure declares, and the registry of measures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from fsdask.arrays import Floats
from fsdask.errors import QueryError
from fsdask.parameters import Parameters
from fsdask.registry import Registry

Input = Literal["sets", "groups", "ranks", "weights"]


class Properties(NamedTuple):
    """Which of the six properties in Büyükkeçeci and Okur's review a measure has.

    The review's sixth property is split into `identical_best` and `disjoint_worst`. Each value is
    "Y", "N", or "-" where it does not apply or is not known. "Y*" means that identical selections
    get the best value, but so do some that differ.
    """

    monotone: str = "-"
    bounded: str = "-"
    chance_corrected: str = "-"
    symmetric: str = "-"
    unequal_sizes: str = "-"
    identical_best: str = "-"
    disjoint_worst: str = "-"


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A stability measure: the function that computes it, and what is known about it."""

    name: str
    doc: str
    # If pairwise, compute(selections, left, right, **options) returns a value for each pair of
    # indices (left[i], right[i]). Otherwise compute(selections, subsets, **options) returns a
    # value for each row of `subsets`, which is a mask of shape (n_subsets, n_selections).
    compute: Callable[..., Floats]
    pairwise: bool
    parameters: Parameters
    properties: Properties
    bounds: tuple[float, float]  # the range, for any number of features and selections
    family: str  # the heading under which it is listed
    input: Input = "sets"
    needs_data: bool = False  # whether it reads the features' values
    uses_k: bool = False  # whether a measure of ranks looks only at the top k
    higher_is_better: bool = True
    against: Literal["reference", "pairs"] = "pairs"  # what it compares by default
    cite: str = ""
    confirmed: bool = True  # whether the formula was checked against a source or other software

    @property
    def of_vectors(self) -> bool:
        """Whether it compares a rank or weight for every feature, and not the selected sets."""
        return self.input in ("ranks", "weights")


MEASURES: Registry[Measure] = Registry("measure", QueryError)


def declare(
    formula: Callable[..., Any], *, properties: str, leading: int = 1, **traits: Any
) -> None:
    """Register a built-in measure, with the name and docstring of the function `formula`.

    `properties` holds the values of `Properties` in order, such as "Y Y N Y Y Y Y". The measure's
    options are the parameters of `formula` after the first `leading`, or those of another
    function passed as `options`. The other keywords are fields of `Measure`.
    """
    measure = Measure(
        name=formula.__name__,
        doc=formula.__doc__ or "",
        parameters=Parameters(traits.pop("options", formula), leading=leading),
        properties=Properties(*properties.split()),
        **traits,
    )
    MEASURES.add(measure.name, measure)


def divide_or_nan(numerator: Any, denominator: Any) -> Any:
    """The quotient, or NaN where the denominator is 0 to within rounding error."""
    return numerator / np.where(np.abs(denominator) > 1e-11, denominator, np.nan)
