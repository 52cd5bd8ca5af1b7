"""Stability measures, one module per family."""

from fsdask.measures import matching, overlap  # noqa: F401  (these declare the measures)
from fsdask.measures.base import MEASURES, Comparison, Run
from fsdask.measures.plain import stability

__all__ = ["MEASURES", "Comparison", "Run", "stability"]
