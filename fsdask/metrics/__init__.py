"""Metrics, which say how well a model does on the test rows."""

from fsdask.metrics.base import METRICS, Metric, ratio
from fsdask.metrics.classification import Tested, auc

# isort: split
from fsdask.metrics import clustering  # noqa: F401  (declared last, so that they are listed last)

__all__ = ["METRICS", "Metric", "Tested", "auc", "ratio"]
