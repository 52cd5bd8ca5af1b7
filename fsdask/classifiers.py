"""Classifiers that score a selection.

Each is a function of (X_train, y_train, X_test), where y_train holds the codes 0 to c - 1. It
returns the predicted codes and a decision score for each test row and class.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from fsdask.arrays import Floats, Labels, Matrix
from fsdask.errors import StudyError
from fsdask.kernels.scaling import unit_range
from fsdask.parameters import Parameters, Positive
from fsdask.registry import Registry

Predict = Callable[..., tuple[Labels, Floats]]


@dataclass(frozen=True)
class ClassifierKind:
    name: str
    predict: Predict
    parameters: Parameters
    version: int  # rises only when the definition changes or a wrong result is corrected


CLASSIFIERS: Registry[ClassifierKind] = Registry("classifier", StudyError)


def classifier(name: str, version: int = 1) -> Callable[[Predict], Predict]:
    def declare(predict: Predict) -> Predict:
        CLASSIFIERS.add(
            name, ClassifierKind(name, predict, Parameters(predict, leading=3), version)
        )
        return predict

    return declare


@dataclass(frozen=True)
class Classifier:
    """A kind of classifier with fixed parameters."""

    name: str
    params: dict[str, Any]

    @property
    def definition(self) -> dict[str, Any]:
        version = CLASSIFIERS[self.name].version
        return {"classifier": self.name, "version": version, "params": self.params}

    def predict(
        self, X_train: Matrix, y_train: Labels, X_test: Matrix, n_classes: int
    ) -> tuple[Labels, Floats]:
        """Predictions, and scores of shape (n_test, n_classes): NaN for a class not trained on."""
        if not np.isfinite(np.ptp(np.vstack([X_train, X_test]), axis=0)).all():
            raise ValueError("the values are too large to scale")
        present, codes = np.unique(y_train, return_inverse=True)
        predicted, scores = CLASSIFIERS[self.name].predict(X_train, codes, X_test, **self.params)
        aligned = np.full((len(X_test), n_classes), np.nan)
        aligned[:, present] = scores
        return present[predicted], aligned


@classifier("svm")
def svm(
    X_train: Matrix, y_train: Labels, X_test: Matrix, *, C: Positive = 1.0
) -> tuple[Labels, Floats]:
    """Linear support vector machine, one against one, on inputs scaled to [0, 1]."""
    model = SVC(kernel="linear", C=C, tol=1e-6).fit(unit_range(X_train, like=X_train), y_train)
    scaled = unit_range(X_test, like=X_train)
    margin = model.decision_function(scaled)
    scores = np.column_stack([-margin, margin]) if margin.ndim == 1 else margin
    return model.predict(scaled), scores


@classifier("1nn")
def nearest_neighbour(X_train: Matrix, y_train: Labels, X_test: Matrix) -> tuple[Labels, Floats]:
    """The nearest training row in Euclidean distance, on inputs scaled to [0, 1].

    Rows that are equally near all vote, so the order of the rows does not matter.
    """
    train, test = unit_range(X_train, like=X_train), unit_range(X_test, like=X_train)
    membership = np.eye(y_train.max() + 1)[y_train]
    votes = []
    for start in range(0, len(test), 256):  # in blocks, to bound memory on tall data
        distance = cdist(test[start : start + 256], train, "sqeuclidean")
        votes.append((distance <= distance.min(axis=1, keepdims=True) * (1 + 1e-12)) @ membership)
    tally = np.vstack(votes)
    return tally.argmax(axis=1), tally / tally.sum(axis=1, keepdims=True)
