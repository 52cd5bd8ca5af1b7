"""Users' own selectors: finding them, carrying them to workers, and reading what they return."""

import importlib
import inspect
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from fsdask.arrays import Texts
from fsdask.datasets.texts import is_pandas
from fsdask.errors import StudyError, unknown_name
from fsdask.parameters import Parameters
from fsdask.selectors.base import SUPPLIED, Output, Selector
from fsdask.selectors.user_code import UserCode


def as_selector(
    source: str | Callable[..., Any],
    *,
    folder: Path | None = None,
    version: int | str | None = None,
) -> Selector:
    """Wrap a function, or "module:function" with the module in `folder` or importable."""
    function = _import(source, folder) if isinstance(source, str) else source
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
    try:
        code = UserCode(function)
        portable = _Portable(function, code)
    except Exception as error:
        raise StudyError(
            f"{name} cannot be sent to workers ({error}). Let it make such objects when it runs."
        ) from error
    return Selector(
        name=name,
        function=portable,
        parameters=parameters,
        output=None,
        family="plug-in",
        nested="k" not in parameters.supplied,
        version=code.key if version is None else version,
        code=code.key,
    )


def _import(reference: str, folder: Path | None) -> Callable[..., Any]:
    module_name, _, attribute = reference.partition(":")
    search = [str(folder)] if folder else []
    already_loaded = set(sys.modules)
    sys.path[:0] = search
    # Cached bytecode would hide an edit that keeps the file's size and its second.
    cached, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(module_name)
    except Exception as error:
        raise StudyError(
            f"cannot import {module_name!r} for selector {reference!r} ({type(error).__name__}: "
            f"{error}). Put a working {module_name}.py beside the study file, or install it."
        ) from error
    finally:
        del sys.path[: len(search)]
        sys.dont_write_bytecode = cached
    if folder:
        _beside_study.update(
            name
            for name in set(sys.modules) - already_loaded
            if (folder / f"{name.partition('.')[0]}.py").exists()
            or (folder / name.partition(".")[0] / "__init__.py").exists()
        )
    if not callable(function := getattr(module, attribute, None)):
        functions = [name for name, value in vars(module).items() if inspect.isfunction(value)]
        raise StudyError(f"in {module_name}: {unknown_name('function', attribute, functions)}")
    return function


_beside_study: set[str] = set()


def forget_study_modules() -> None:
    """Unload modules found beside earlier study files.

    They may have been edited since, or the next study may have its own of the same name.
    """
    while _beside_study:
        sys.modules.pop(_beside_study.pop(), None)


class _Portable:
    """A function frozen with the user's modules that it needs, which a worker may not have."""

    def __init__(self, function: Callable[..., Any], code: UserCode) -> None:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [module for module in code.modules if module.__name__ not in registered]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            self._frozen = cloudpickle.dumps(function)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)

    def __getstate__(self) -> dict[str, bytes]:
        return {"_frozen": self._frozen}

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return cloudpickle.loads(self._frozen)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)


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
