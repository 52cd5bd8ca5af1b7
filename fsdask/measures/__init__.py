"""Stability measures, one module per family."""

from fsdask.measures.api import stability
from fsdask.measures.applying import Comparison
from fsdask.measures.base import MEASURES
from fsdask.measures.formulas import (  # noqa: F401  (these declare the measures)
    frequency,
    matching,
    overlap,
    ranks_and_weights,
    similarity_adjusted,
)
from fsdask.measures.nogueira_variance import Estimate, nogueira_estimate
from fsdask.measures.register import register_measure
from fsdask.measures.selections import Features, Run, Runs

__all__ = [
    "MEASURES",
    "Comparison",
    "Estimate",
    "Features",
    "Run",
    "Runs",
    "nogueira_estimate",
    "register_measure",
    "stability",
]
