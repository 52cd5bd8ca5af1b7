"""Stability measures, one module per family."""

from fsdask.measures.api import stability
from fsdask.measures.applying import AppliedMeasure
from fsdask.measures.base import MEASURES
from fsdask.measures.formulas import (  # noqa: F401  (these declare the measures)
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
