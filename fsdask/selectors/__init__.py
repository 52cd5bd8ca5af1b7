"""Feature selection methods, one module per family."""

from fsdask.selectors import (  # noqa: F401  (these declare the selectors)
    baseline,
    embedded,
    grouping,
    multivariate,
    univariate,
)
from fsdask.selectors.algorithm import Algorithm, select
from fsdask.selectors.base import SELECTORS, Selection

__all__ = ["SELECTORS", "Algorithm", "Selection", "select"]
