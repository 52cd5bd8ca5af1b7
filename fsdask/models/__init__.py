"""Classifiers that score a selection."""

from pathlib import Path
from typing import Any

from fsdask.models import built_in  # noqa: F401  (declares the classifiers)
from fsdask.models.base import MODELS, Model, ModelKind

__all__ = ["MODELS", "Model", "find_classifier"]


def find_model(source: Any, folder: Path | None) -> ModelKind:
    """A built-in by name, or else a scikit-learn classifier."""
    if isinstance(source, str) and ":" not in source:
        return MODELS[source]
    from fsdask.models.sklearn_estimators import as_classifier  # scikit-learn is slow to import

    return as_classifier(source, folder)
