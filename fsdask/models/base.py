"""What a classifier is.

It is a function of (X_train, y_train, X_test), where y_train holds the codes 0 to c - 1, and of
`seed` or `code_of` (by class name; None if not trained on) if it names them.
It returns the predicted codes, and a score for each test row and class.

A clusterer stands in for one where there are no labels. It ignores y_train, and returns the
cluster of each test row and those rows on the scale that it used.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Labels, Matrix
from fsdask.errors import StudyError
from fsdask.parameters import Parameters
from fsdask.registry import Registry
from fsdask.seeds import derive_seed

SUPPLIED = ("seed", "code_of")
Predict = Callable[..., tuple[Labels, Floats]]


@dataclass(frozen=True)
class ModelKind:
    name: str
    predict: Predict
    parameters: Parameters
    version: int | str  # rises only when the definition changes or a wrong result is corrected
    is_user_code: bool = False
    clusters: bool = False

    @property
    def targets(self) -> tuple[str, ...]:
        """The kinds of target that it takes."""
        return ("none",) if self.clusters else ("classes",)

    def validate(self, params: dict[str, Any]) -> None:
        """Refuse values that the signature alone does not rule out."""


MODELS: Registry[ModelKind] = Registry("classifier", StudyError)


def classifier(name: str, version: int = 1, clusters: bool = False) -> Callable[[Predict], Predict]:
    def declare(predict: Predict) -> Predict:
        parameters = Parameters(predict, leading=3, supplied=SUPPLIED)
        MODELS.add(name, ModelKind(name, predict, parameters, version, clusters=clusters))
        return predict

    return declare


@dataclass(frozen=True)
class Model:
    """A kind of classifier with fixed parameters."""

    kind: ModelKind
    params: dict[str, Any]

    @classmethod
    def checked(cls, kind: ModelKind, params: dict[str, Any]) -> "Model":
        params = kind.parameters.check(params)
        kind.validate(params)
        return cls(kind, params)

    @property
    def name(self) -> str:
        return self.kind.name

    @property
    def definition(self) -> dict[str, Any]:
        return {"classifier": self.name, "version": self.kind.version, "params": self.params}

    def predict(
        self,
        X_train: Matrix,
        y_train: Labels,
        X_test: Matrix,
        classes: Sequence[str],
        seed: int = 0,
    ) -> tuple[Labels, Floats]:
        """Predictions, and scores of shape (n_test, n_classes): NaN for a class not trained on."""
        if not _can_scale(X_train, X_test):
            raise ValueError("the values are too large to scale. Divide them by a large number.")
        [present] = np.bincount(y_train).nonzero()
        codes = present.searchsorted(y_train)
        keywords = dict(self.params)
        if "seed" in self.kind.parameters.supplied:
            keywords["seed"] = derive_seed(seed, self.name) % 2**32
        if "code_of" in self.kind.parameters.supplied:
            trained = {classes[each]: code for code, each in enumerate(present.tolist())}
            keywords["code_of"] = dict.fromkeys(classes) | trained
        if len(present) > 1:
            predicted, scores = self.kind.predict(X_train, codes, X_test, **keywords)
        else:  # as in an inner fold that holds all of a rare class
            predicted, scores = np.zeros(len(X_test), dtype=np.int64), np.ones((len(X_test), 1))
        if len(present) == len(classes):
            return predicted, scores.astype(np.float64, copy=False)
        aligned = np.full((len(X_test), len(classes)), np.nan)
        aligned[:, present] = scores
        return present[predicted], aligned

    def cluster(self, X_train: Matrix, X_test: Matrix, seed: int) -> tuple[Labels, Matrix]:
        seed = derive_seed(seed, self.name) % 2**32
        return self.kind.predict(X_train, None, X_test, seed=seed, **self.params)


def _can_scale(X_train: Matrix, X_test: Matrix) -> bool:
    if np.isfinite(np.vdot(X_train, X_train) + np.vdot(X_test, X_test)):  # a quick sign that it can
        return True
    return bool(np.isfinite(np.ptp(np.concatenate([X_train, X_test]), axis=0)).all())


def fit_and_predict(
    model: Any, X_train: Matrix, X_test: Matrix, y_train: Labels
) -> tuple[Labels, Floats]:
    """Of a scikit-learn estimator. Scores are its probabilities, or else its decision values."""
    model.fit(X_train, y_train)
    if hasattr(model, "predict_proba"):
        scores = model.predict_proba(X_test)
    elif hasattr(model, "decision_function"):
        margin = model.decision_function(X_test)
        scores = np.column_stack([-margin, margin]) if margin.ndim == 1 else margin
    else:
        scores = np.full((len(X_test), y_train.max() + 1), np.nan)
    return model.predict(X_test), scores
