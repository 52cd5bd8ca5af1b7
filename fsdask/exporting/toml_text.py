"""A study's keys as the text of a study file, laid out as a person would write it."""

import json
import re
from collections.abc import Mapping
from typing import Any

from fsdask.study.tables_and_grids import NONE_IN_TOML

_SECTIONS = ("datasets", "algorithms", "classifiers")


def study_text(keys: Mapping[str, Any]) -> str:
    """Each dataset, algorithm and classifier is a table, and all within one is written inline.

    >>> print(study_text({"k": [2], "algorithms": {"a.b": {"params": {"c": 0.5}}}}), end="")
    k = [2]
    <BLANKLINE>
    [algorithms."a.b"]
    params = { c = 0.5 }
    """
    sections = {name: keys[name] for name in _SECTIONS if keys.get(name)}
    lines = _pairs({name: value for name, value in keys.items() if name not in sections})
    for section, tables in sections.items():
        for label, table in tables.items():
            lines += ["", f"[{section}.{_key(label)}]", *_pairs(table)]
    return "\n".join(lines) + "\n"


def _pairs(table: Mapping[str, Any]) -> list[str]:
    return [f"{_key(name)} = {_value(value)}" for name, value in table.items()]


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    if value is None:
        return _value(NONE_IN_TOML)
    if isinstance(value, Mapping):
        return "{ " + ", ".join(_pairs(value)) + " }" if value else "{}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    # TOML spells numbers, booleans and text as JSON does, but also needs DEL to be escaped.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
