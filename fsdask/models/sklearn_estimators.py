"""Any scikit-learn classifier."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.base import is_classifier

from fsdask.arrays import Floats, Labels, Matrix
from fsdask.errors import StudyError
from fsdask.models.base import SUPPLIED, ModelKind, fit_and_predict
from fsdask.user_code.sklearn_estimators import Estimator, as_estimator, name_classes


@dataclass(frozen=True, kw_only=True)
class _Foreign(ModelKind):
    estimator: Estimator

    def validate(self, params: dict[str, Any]) -> None:
        self.estimator.validate(params)


def as_classifier(source: Any, folder: Path | None) -> ModelKind:
    if (model := as_estimator(source, folder)) is None or not is_classifier(model):
        raise StudyError(f"{source!r} is not a scikit-learn classifier. Give one, or a name.")
    estimator = Estimator(model)
    return _Foreign(
        name=estimator.name,
        predict=partial(_predict, estimator),
        parameters=estimator.parameters(SUPPLIED),
        version=estimator.key,
        is_user_code=True,
        estimator=estimator,
    )


def _predict(
    estimator: Estimator,
    X_train: Matrix,
    y_train: Labels,
    X_test: Matrix,
    /,
    seed: int,
    code_of: dict[str, int | None],
    **params: Any,
) -> tuple[Labels, Floats]:
    model = estimator.build(params, seed)
    name_classes(model, code_of)
    for name in model.get_params():
        if name.endswith("decision_function_shape"):  # a score per class, not per pair
            model.set_params(**{name: "ovr"})
    return fit_and_predict(model, X_train.copy(), X_test.copy(), y_train)
