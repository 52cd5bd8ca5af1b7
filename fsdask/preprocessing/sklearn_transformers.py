"""Any scikit-learn transformer whose output columns are some of its input columns."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fsdask.arrays import Labels, Mask
from fsdask.errors import DataError, StudyError, listed
from fsdask.preprocessing.base import SUPPLIED, Fitted, Step, StepKind
from fsdask.user_code.sklearn_estimators import Estimator, as_estimator, needs_labels


def as_step(source: Any, params: dict[str, Any], folder: Path | None) -> Step:
    model = as_estimator(source, folder)
    if not hasattr(model, "transform") or not hasattr(model, "get_feature_names_out"):
        raise StudyError(
            f"{source!r} is not a scikit-learn transformer that names its columns. Give one with "
            'get_feature_names_out; a FunctionTransformer needs feature_names_out="one-to-one".'
        )
    estimator = Estimator(model)
    kind = StepKind(
        name=estimator.name,
        fit=partial(_fit, estimator),
        parameters=estimator.parameters(SUPPLIED),
        version=estimator.key,
        is_user_code=True,
    )
    checked = kind.parameters.check(params)
    estimator.validate(checked)
    return Step(kind, checked)


def _fit(
    estimator: Estimator, X: Any, /, y: Labels, categorical: Mask, seed: int, **params: Any
) -> Fitted:
    """The transformer sees the numeric columns only."""
    numeric, others = np.flatnonzero(~categorical), np.flatnonzero(categorical)
    model = estimator.build(params, seed)
    rows = y >= 0 if needs_labels(model) else slice(None)
    if not len(y[rows]):
        raise DataError("it needs labels, and the data has none. Remove it.")
    model.fit(X[rows][:, numeric], y[rows].copy())
    column_of = {f"column {column}": column for column in numeric}
    names = model.get_feature_names_out(np.array(list(column_of), dtype=object))
    if strangers := [name for name in names if name not in column_of]:
        raise DataError(
            f"it makes new columns, such as {listed(strangers, most=2)}, and a selection has to "
            "name original features. Use a transformer that keeps or drops columns."
        )

    def transform(rows: Any) -> Any:
        values = model.transform(rows[:, numeric])
        values = values.toarray() if sparse.issparse(values) else np.asarray(values, dtype=float)
        return np.hstack([values, rows[:, others]])

    return Fitted(transform, np.array([*map(column_of.get, names), *others], dtype=np.int64))
