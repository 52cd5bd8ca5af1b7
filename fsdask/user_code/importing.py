"""Importing what a study file names."""

import importlib
import sys
from pathlib import Path
from typing import Any

from fsdask.errors import StudyError, raise_if_machine_fault, unknown_name

_beside_study: set[str] = set()


def import_object(reference: str, folder: Path | None) -> Any:
    """What "module:name" refers to, with the module in `folder` or importable."""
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
        raise_if_machine_fault(error)
        raise StudyError(
            f"cannot import {module_name!r} for {reference!r} ({type(error).__name__}: "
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
    if not hasattr(module, attribute):
        names = [name for name in vars(module) if not name.startswith("_")]
        raise StudyError(f"in {module_name}: {unknown_name('name', attribute, names)}")
    return getattr(module, attribute)


def forget_study_modules() -> None:
    """Unload modules found beside earlier study files.

    They may have been edited since, or the next study may have its own of the same name.
    """
    while _beside_study:
        sys.modules.pop(_beside_study.pop(), None)
