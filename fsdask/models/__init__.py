"""Classifiers that score a selection."""

from pathlib import Path
from typing import Any

from fsdask.models import built_in  # noqa: F401  (declares the classifiers)
from fsdask.models.base import CLASSIFIERS, Classifier, ClassifierKind

__all__ = ["CLASSIFIERS", "Classifier", "find_classifier"]


def find_classifier(source: Any, folder: Path | None) -> ClassifierKind:
    """A built-in by name, or else a scikit-learn classifier."""
    if isinstance(source, str) and ":" not in source:
        return CLASSIFIERS[source]
    from fsdask.models.sklearn_estimators import as_classifier  # scikit-learn is slow to import

    return as_classifier(source, folder)
