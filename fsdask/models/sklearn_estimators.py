"""A user's scikit-learn classifier as a model. Its state holds the fitted estimator."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from fsdask.arrays import Floats, Labels, Matrix, State
from fsdask.errors import StudyError
from fsdask.models.base import ClassifierKind, ModelKind
from fsdask.user_code.sklearn_estimators import Estimator, as_estimator, name_classes


@dataclass(frozen=True, kw_only=True)
class _EstimatorKind(ClassifierKind):
    estimator: Estimator

    def validate(self, params: dict[str, Any]) -> None:
        self.estimator.validate(params)


def as_classifier(source: Any, folder: Path | None) -> ModelKind:
    model = as_estimator(source, folder)
    if model is None or not is_classifier(model):
        raise StudyError(f"{source!r} is not a scikit-learn classifier. Give one, or a name.")
    estimator = Estimator(model, reference=source if isinstance(source, str) else "")
    return _EstimatorKind(
        name=estimator.name,
        fit_function=partial(_fit, estimator),
        apply_function=_apply,
        parameters=estimator.parameters(supplied=("seed", "code_of")),
        version=estimator.key,
        is_user_code=True,
        portable=estimator.portable,
        estimator=estimator,
    )


def _fit(
    estimator: Estimator,
    X: Matrix,
    y: Labels,
    /,
    seed: int,
    code_of: dict[str, int | None],
    **params: Any,
) -> State:
    model = estimator.build(params, seed)
    name_classes(model, code_of)
    for name in model.get_params():
        if name.endswith("decision_function_shape"):  # a score per class, not per pair
            model.set_params(**{name: "ovr"})
    model.fit(X.copy(), y.copy())  # copies, as it may change them
    return {"estimator": model}


def _apply(state: State, X: Matrix) -> tuple[Labels, Floats]:
    """The scores are the estimator's probabilities, or else its decision values."""
    model = state["estimator"]
    X = X.copy()
    if hasattr(model, "predict_proba"):
        scores = model.predict_proba(X)
    elif hasattr(model, "decision_function"):
        margin = model.decision_function(X)
        scores = np.column_stack([-margin, margin]) if margin.ndim == 1 else margin
    else:
        scores = np.full((len(X), len(state["trained_classes"])), np.nan)
    return model.predict(X), np.asarray(scores, dtype=np.float64)
