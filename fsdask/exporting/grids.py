"""Gathering the points of grids into the tables that give them their labels."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Point:
    """How a study file says one label."""

    label: str
    table: str  # the label before a grid multiplied it
    fixed: dict[str, Any]  # the table's keys, without the grid
    values: dict[str, Any]  # those of the grid at this point


@dataclass(frozen=True)
class Table:
    """Points that are every combination of some values."""

    fixed: dict[str, Any]
    grid: dict[str, list[Any]]
    labels: list[str]


Section = dict[str, Table]  # by name


def values_in_label(
    label: str, table: str, names: Sequence[str], params: Mapping[str, Any]
) -> dict[str, Any]:
    """A grid's values as the user spelt them, which only the label keeps.

    `params` tells the text "5" from the number.

    >>> values_in_label("a[b=1,c=x,y,d=5]", "a", ["b", "c", "d"], {"b": 1.0, "d": "5"})
    {'b': 1, 'c': 'x,y', 'd': '5'}
    """
    values = {}
    rest = label[len(table) + 1 : -1]
    for position, name in enumerate(names):
        rest = rest.removeprefix(f"{name}=")
        values[name], length = _first_value(rest, params.get(name), names[position + 1 :])
        rest = rest[length + 1 :]
    return values


def _first_value(text: str, param: Any, later: Sequence[str]) -> tuple[Any, int]:
    """The value at the start of the text, and the length of its spelling."""
    if isinstance(param, str) and text.startswith(param):
        return param, len(param)
    with suppress(ValueError):
        value, length = json.JSONDecoder().raw_decode(text)
        if text[length : length + 1] in ("", ","):
            return value, length
    word = text.partition(f",{later[0]}=")[0] if later else text
    return word, len(word)


def as_sections(points: Iterable[Point]) -> list[Section]:
    """The points as tables. A name can head only one table of a file, so there may be several."""
    alike = defaultdict(list)
    for point in points:
        alike[point.table, json.dumps(point.fixed, sort_keys=True), *point.values].append(point)
    sections: list[Section] = []
    for (name, *_), own in alike.items():
        for table in _whole_grids(own):
            if all(name in each for each in sections):
                sections.append({})
            next(each for each in sections if name not in each)[name] = table
    return sections or [{}]


def _whole_grids(points: list[Point]) -> list[Table]:
    """Along each axis in turn, join the tables that agree on all the other axes."""
    tables = [
        Table(each.fixed, {name: [value] for name, value in each.values.items()}, [each.label])
        for each in points
    ]
    for axis in reversed(points[0].values):
        joined: dict[str, Table] = {}
        for table in tables:
            others = [
                sorted(map(json.dumps, values))
                for name, values in table.grid.items()
                if name != axis
            ]
            first = joined.setdefault(json.dumps(others), table)
            if first is not table:
                first.grid[axis].extend(table.grid[axis])
                first.labels.extend(table.labels)
        tables = list(joined.values())
    return tables
