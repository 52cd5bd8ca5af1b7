"""Classifiers that score a selection."""

from fsdask.classifiers import built_in  # noqa: F401  (declares the classifiers)
from fsdask.classifiers.base import CLASSIFIERS, Classifier
from fsdask.classifiers.estimators import find_classifier

__all__ = ["CLASSIFIERS", "Classifier", "find_classifier"]
