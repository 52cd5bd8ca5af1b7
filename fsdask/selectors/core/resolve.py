"""Finding the selector that a name, a function or an estimator stands for."""

from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from fsdask.errors import StudyError, unknown_name
from fsdask.selectors.base import SELECTORS, Selector
from fsdask.selectors.plugins.functions import as_selector
from fsdask.user_code.importing import import_object

ENTRY_POINTS = "fsdask.selectors"
PLUGIN_KEYS = ("version", "supervised")


def find_selector(
    source: Any, folder: Path | None = None, table: Mapping[str, Any] | None = None
) -> Selector:
    """Find a selector from a name, "module:name", a function or an estimator.

    A name is that of a built-in or of an entry point. A plug-in's options are read from `table`,
    or from `source` if that is a table with the key "selector".
    """
    if isinstance(source, Mapping) and source.keys() <= {"selector", *PLUGIN_KEYS}:
        source, table = source.get("selector"), source
    options = _plug_in_options(table or {})
    if source in SELECTORS:
        for key in options:
            raise StudyError(f"{key!r} is for plug-ins, and {source!r} is built in. Remove it.")
        return SELECTORS[source]
    if callable(source) or hasattr(source, "get_params"):
        return _plug_in(source, source, options)
    if not isinstance(source, str):
        raise StudyError(unknown_name("selector", source, SELECTORS))
    if ":" in source:
        return _plug_in(import_object(source, folder), source, options, reference=source)
    installed = entry_points(group=ENTRY_POINTS)
    if source not in installed.names:
        raise StudyError(unknown_name("selector", source, [*SELECTORS, *sorted(installed.names)]))
    entry = installed[source]
    reference, package = f"{entry.module}:{entry.attr}", entry.module.partition(".")[0]
    return _plug_in(import_object(reference, None), source, options, reference, package)


def _plug_in_options(table: Mapping[str, Any]) -> dict[str, Any]:
    options = {key: table[key] for key in PLUGIN_KEYS if table.get(key) is not None}
    version = options.get("version")
    if not isinstance(version, int | str | None):
        raise StudyError(f"version = {version!r}, but it should be text or a whole number.")
    supervised = options.get("supervised", True)
    if not isinstance(supervised, bool):
        raise StudyError(f"supervised = {supervised!r}, but it should be true or false.")
    return options


def _plug_in(
    found: Any, source: Any, options: dict[str, Any], reference: str = "", package: str = ""
) -> Selector:
    if not hasattr(found, "get_params"):
        return as_selector(found, source, package=package, reference=reference, **options)
    # Imported here, as scikit-learn is slow to import.
    from fsdask.selectors.plugins.sklearn_estimators import estimator_selector

    if "version" in options:
        raise StudyError("'version' is for functions. An estimator goes by its parameters.")
    return estimator_selector(found, package=package, reference=reference, **options)
