"""A user's scikit-learn transformer as a step. Its state holds the fitted transformer.

Each of its output columns must stand for one input column, so that a selection can name features.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fsdask.arrays import Labels, Mask, Matrix, State, is_sparse
from fsdask.errors import DataError, StudyError, listed
from fsdask.preprocessing.base import SUPPLIED, Step, StepKind
from fsdask.targets import target_of
from fsdask.user_code.sklearn_estimators import Estimator, as_estimator, needs_labels


def as_step(source: Any, params: dict[str, Any], folder: Path | None) -> Step:
    model = as_estimator(source, folder)
    if not hasattr(model, "transform") or not hasattr(model, "get_feature_names_out"):
        raise StudyError(
            f"{source!r} is not a scikit-learn transformer that names its columns. Give one with "
            'get_feature_names_out; a FunctionTransformer needs feature_names_out="one-to-one".'
        )
    estimator = Estimator(model, reference=source if isinstance(source, str) else "")
    kind = StepKind(
        name=estimator.name,
        fit_function=partial(_fit, estimator),
        apply_function=_apply,
        parameters=estimator.parameters(SUPPLIED),
        version=estimator.key,
        is_user_code=True,
        portable=estimator.portable,
    )
    checked = kind.parameters.check(params)
    estimator.validate(checked)
    return Step(kind, checked)


def _fit(
    estimator: Estimator, X: Any, /, y: Labels, categorical: Mask, seed: int, **params: Any
) -> State:
    """The transformer sees the numeric columns only."""
    numeric = np.flatnonzero(~categorical)
    model = estimator.build(params, seed)
    rows = target_of(y).labelled if needs_labels(model) else slice(None)
    if not len(y[rows]):
        raise DataError("it needs labels, and the data has none. Remove it.")
    model.fit(X[rows][:, numeric], y[rows].copy())
    column_of = {f"column {column}": column for column in numeric}
    names = model.get_feature_names_out(np.array(list(column_of), dtype=object))
    new_names = [name for name in names if name not in column_of]
    if new_names:
        raise DataError(
            f"it makes new columns, such as {listed(new_names, most=2)}, and a selection has to "
            "name original features. Use a transformer that keeps or drops columns."
        )
    kept = np.array([*map(column_of.get, names), *np.flatnonzero(categorical)], dtype=np.int64)
    return {"estimator": model, "categorical": categorical, "kept": kept}


def _apply(state: State, X: Matrix) -> Matrix:
    categorical = state["categorical"]
    values = state["estimator"].transform(X[:, ~categorical])
    values = values.toarray() if is_sparse(values) else np.asarray(values, dtype=float)
    return np.hstack([values, X[:, categorical]])
