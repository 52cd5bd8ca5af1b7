"""Models that are fitted on the selected features, to measure how well those predict."""

from pathlib import Path
from typing import Any

from fsdask.models import classifiers, clusterers  # noqa: F401  (declares the models)
from fsdask.models.base import MODELS, Model, ModelKind

__all__ = ["MODELS", "Model", "ModelKind", "find_model"]


def find_model(source: Any, folder: Path | None) -> ModelKind:
    """A built-in by name, or else a scikit-learn classifier."""
    if isinstance(source, str) and ":" not in source:
        return MODELS[source]
    from fsdask.models.sklearn_estimators import as_classifier  # scikit-learn is slow to import

    return as_classifier(source, folder)
