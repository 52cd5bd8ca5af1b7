"""Users' own selectors: wrapping them, and reading what they return."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fsdask.arrays import Texts
from fsdask.datasets.texts import is_pandas
from fsdask.errors import StudyError
from fsdask.foreign.importing import import_object
from fsdask.foreign.portable import Portable
from fsdask.parameters import Parameters
from fsdask.selectors.base import SUPPLIED, Output, Selector


def as_selector(
    source: str | Callable[..., Any],
    *,
    folder: Path | None = None,
    version: int | str | None = None,
) -> Selector:
    """Wrap a function, or "module:function" with the module in `folder` or importable."""
    function = import_object(source, folder) if isinstance(source, str) else source
    # The module is left out of the name, so that moving the function recomputes nothing.
    name = "plugin:" + getattr(function, "__name__", type(function).__name__)
    try:
        inspect.signature(function).bind_partial("X", "y")
    except (TypeError, ValueError):
        raise StudyError(f"{source!r} is not a function of (X, y), as a selector is.") from None
    if version is not None:
        # With no hash of the code, only its full name tells this plug-in from another.
        if not inspect.isfunction(function) or function.__name__ == "<lambda>":
            raise StudyError("'version' needs a function with a name of its own. Use def.")
        version = f"{version} of {function.__module__}:{function.__qualname__}"
    parameters = Parameters(function, leading=2, supplied=SUPPLIED, foreign=True)
    portable = Portable(function, name)
    return Selector(
        name=name,
        function=portable,
        parameters=parameters,
        output=None,
        family="plug-in",
        nested="k" not in parameters.supplied,
        version=portable.key if version is None else version,
        code=portable.key,
    )


def read_output(returned: Any, feature_names: Texts, name: str) -> tuple[Output, Any]:
    """Floats are weights, whole numbers are column indices, and booleans mark a subset."""
    advice = "Return one float per feature, or the indices of the chosen features, best first."
    n_features = len(feature_names)
    try:
        result = np.asarray(returned)
    except ValueError:
        result = np.asarray(None)
    if result.shape == (0,):
        return "subset", np.arange(0)
    if result.ndim != 1 or result.dtype.kind not in "fiub":
        kind = type(returned).__name__
        raise StudyError(f"{name} returned a {kind} of shape {result.shape}. {advice}")
    if result.dtype.kind in "fb":
        if len(result) != n_features:
            raise StudyError(
                f"{name} returned {len(result)} values for {n_features} features. {advice}"
            )
        in_order = list(range(n_features)), list(feature_names)
        if is_pandas(returned, "Series") and list(returned.index) not in in_order:
            raise StudyError(f"{name} returned a Series that is not in column order. {advice}")
        if result.dtype.kind == "b":
            return "subset", result
        return "weights", result.astype(np.float64)
    if result.min() < 0 or result.max() >= n_features or len(np.unique(result)) < len(result):
        raise StudyError(
            f"{name} returned whole numbers that repeat or lie outside 0 to {n_features - 1}, "
            f"so they are not column indices. {advice}"
        )
    return "subset", result.astype(np.int64)
