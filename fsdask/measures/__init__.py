"""Stability measures, which say how well several selections of features agree.

The formulas are in `formulas/`. The other modules register them, check their input and apply them.
"""

from fsdask.measures.api import stability
from fsdask.measures.applying import AppliedMeasure
from fsdask.measures.base import MEASURES
from fsdask.measures.formulas import (  # noqa: F401  (importing these registers the measures)
    frequency,
    matching,
    overlap,
    ranks_and_weights,
    similarity_adjusted,
)
from fsdask.measures.nogueira_variance import NogueiraEstimate, nogueira_estimate
from fsdask.measures.register import register_measure
from fsdask.measures.selections import Features, OneSelection, SelectionList

__all__ = [
    "MEASURES",
    "AppliedMeasure",
    "Features",
    "NogueiraEstimate",
    "OneSelection",
    "SelectionList",
    "nogueira_estimate",
    "register_measure",
    "stability",
]
