"""Reading a study's TOML: labelled tables, their options, and grids of values."""

import json
import reprlib
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

from fsdask.errors import Mistakes, StudyError, raise_if_machine_fault, unknown_name

NONE_IN_TOML = {"python": "None"}  # TOML has no such value, and some parameters take it
Entry = TypeVar("Entry")


def read_toml(path: Path, kind: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise_if_machine_fault(error)
        raise StudyError(f"{path}: {error.strerror}. Give the path of a {kind}.") from None
    except UnicodeDecodeError:
        raise StudyError(f"{path} is not UTF-8 text. Save the {kind} as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise StudyError(
            f"{path} is not valid TOML: {error}. Put text in straight quotes, write paths "
            "with /, and give each key and table once."
        ) from None


def read_study_file(path: Path) -> dict[str, Any]:
    return {key: _with_none(value) for key, value in read_toml(path, "study file").items()}


def _with_none(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_none(item) for item in value]
    if not isinstance(value, dict):
        return value
    return None if value == NONE_IN_TOML else {key: _with_none(each) for key, each in value.items()}


def as_table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise StudyError(
            f"{name} = {reprlib.repr(value)}, but it should be a table, such as {{ key = value }}."
        )
    return dict(value)


def known_keys(
    table: Mapping[str, Any], allowed: Collection[str], place: str, mistakes: Mistakes
) -> dict[str, Any]:
    """The table without its unknown keys, each of which is a mistake."""
    for key in table:
        if key not in allowed:
            mistakes.add(place, unknown_name("key", key, allowed))
    return {key: value for key, value in table.items() if key in allowed}


def by_label(section: Any, name: str) -> dict[str, Any]:
    """A section's entries. In a list, each name or function is its own label."""
    if isinstance(section, list | tuple):
        entries: dict[str, Any] = {}
        for item in section:
            label = getattr(item, "__name__", type(item).__name__ if hasattr(item, "fit") else item)
            if not isinstance(label, str):
                raise StudyError(
                    f"{name} lists {reprlib.repr(item)}, which has no name. "
                    f"List names only, or give each a label, as in [{name}.my_label]."
                )
            if label in entries:
                raise StudyError(f"{name} lists {label!r} twice. Remove one, or label them.")
            entries[label] = item
    elif isinstance(section, Mapping):
        entries = dict(section)
    else:
        raise StudyError(
            f"{name} = {reprlib.repr(section)}, but it should be a list of names, or tables "
            f"such as [{name}.my_label]."
        )
    for label in entries:
        if not isinstance(label, str) or not label.strip() or not label.isprintable():
            raise StudyError(f"{name} has the label {label!r}. Use printable text, not blank.")
    return entries


def point_label(label: str, point: Mapping[str, Any]) -> str:
    """The label of one point of a grid.

    >>> point_label("kmeans", {"clusters": 50, "filtered": True})
    'kmeans[clusters=50,filtered=true]'
    """
    settings = ",".join(
        f"{name}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in point.items()
    )
    return f"{label}[{settings}]" if point else label


def add_once(entries: dict[str, Entry], label: str, entry: Entry) -> None:
    if label in entries:
        raise StudyError(f"the label {label!r} comes up twice. Remove the repeated value or table.")
    entries[label] = entry
