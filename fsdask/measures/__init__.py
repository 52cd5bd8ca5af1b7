"""Stability measures, one module per family."""

from fsdask.measures import (  # noqa: F401  (these declare the measures)
    adjusted,
    frequency,
    matching,
    overlap,
    vectors,
)
from fsdask.measures.base import MEASURES
from fsdask.measures.comparison import Comparison
from fsdask.measures.inference import Estimate, nogueira_estimate
from fsdask.measures.own import register_measure
from fsdask.measures.plain import stability
from fsdask.measures.runs import Features, Run, Runs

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
