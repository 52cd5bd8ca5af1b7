"""Any scikit-learn classifier, given as an object, a class, or "module:name" for either."""

import inspect
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier

from fsdask.arrays import Floats, Labels, Matrix
from fsdask.classifiers.base import CLASSIFIERS, SUPPLIED, ClassifierKind, fit_and_predict
from fsdask.errors import StudyError, unknown_name
from fsdask.foreign.importing import import_object
from fsdask.foreign.portable import Portable
from fsdask.parameters import Parameters


@dataclass(frozen=True, kw_only=True)
class _Estimator(ClassifierKind):
    estimator: Portable

    def validate(self, params: dict[str, Any]) -> None:
        try:
            model = clone(self.estimator.value).set_params(**params)
            if hasattr(model, "_parameter_constraints"):
                model._validate_params()
        except (ValueError, TypeError) as error:
            raise StudyError(str(error)) from None


def find_classifier(source: Any, folder: Path | None) -> ClassifierKind:
    if isinstance(source, str) and ":" not in source:
        return CLASSIFIERS[source]
    model = import_object(source, folder) if isinstance(source, str) else source
    if isinstance(model, type) and issubclass(model, BaseEstimator):
        try:
            model = model()
        except TypeError as error:
            raise StudyError(
                f"{source!r} needs arguments ({error}). Make one in a module, and name that."
            ) from None
    if not isinstance(model, BaseEstimator) or not is_classifier(model):
        raise StudyError(f"{source!r} is not a scikit-learn classifier. Give one, or a name.")
    model, name = clone(model), f"estimator:{type(model).__name__}"
    portable = Portable(model, name, essence=_essence(model))
    predict = partial(_predict, portable)
    return _Estimator(name, predict, _parameters(model), portable.key, True, estimator=portable)


def _essence(value: Any) -> Any:
    """Classes, and the parameters that are set, so that a new scikit-learn keeps the key."""
    if type(value) in (list, tuple):
        return tuple(map(_essence, value))
    if not isinstance(value, BaseEstimator):
        return value
    if clone(value) is value:
        raise StudyError(f"{type(value).__name__} is already fitted. Give one that can be trained.")
    declared = inspect.signature(type(value)).parameters
    return type(value), *(
        (name, _essence(setting))
        for name, setting in value.get_params(deep=False).items()
        if name not in declared or repr(setting) != repr(declared[name].default)
    )


def _parameters(model: Any) -> Parameters:
    def accepts() -> None: ...

    settings = {name: value for name, value in model.get_params().items() if name.isidentifier()}
    accepts.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value)
            for name, value in (settings | dict.fromkeys(SUPPLIED)).items()
        ]
    )
    return Parameters(accepts, leading=0, supplied=SUPPLIED, foreign=True)


def _predict(
    estimator: Portable,
    X_train: Matrix,
    y_train: Labels,
    X_test: Matrix,
    /,
    seed: int,
    code_of: dict[str, int | None],
    **params: Any,
) -> tuple[Labels, Floats]:
    model = clone(estimator.value).set_params(**params)
    for name, value in model.get_params().items():
        if name.endswith("random_state") and value is None:
            model.set_params(**{name: seed})
        if name.endswith("class_weight") and isinstance(value, dict):
            weights = {_code(label, code_of): weight for label, weight in value.items()}
            model.set_params(**{name: {c: w for c, w in weights.items() if c is not None}})
        if name.rpartition("__")[2] == "constant" and value is not None:
            model.set_params(**{name: _code(value, code_of)})
        if name.endswith("decision_function_shape"):  # a score per class, not per pair
            model.set_params(**{name: "ovr"})
    return fit_and_predict(model, X_train.copy(), X_test.copy(), y_train)


def _code(label: Any, code_of: dict[str, int | None]) -> int | None:
    """The estimator is fitted on codes, and the user wrote a class's own name."""
    name = str(int(label) if isinstance(label, float) and label.is_integer() else label)
    if name not in code_of:
        raise StudyError(unknown_name("class", name, code_of))
    return code_of[name]
