"""The candidates of `tuned`: its members, with its grid written out."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fsdask.errors import Mistakes, StudyError, unknown_name
from fsdask.parameters import grid_points
from fsdask.selectors.base import Settings
from fsdask.selectors.core.members import member_table
from fsdask.selectors.core.resolve import find_selector

MOST_CANDIDATES = 1000


def with_grid_written_out(params: Settings, folder: Path | None) -> Settings:
    """The parameters with a member for each point of the grid, and no grid.

    So a grid has the same key as the list of its points, and nothing else needs to know of it.
    """
    params = dict(params)
    grid = params.pop("grid", None)
    members = params.get("members")
    if not isinstance(members, list | tuple) or not members:
        return params  # checking the parameters says what is wrong
    _check_count(len(members))
    if grid is None:
        return params
    if not isinstance(grid, Mapping):
        raise StudyError(
            f"grid = {reprlib.repr(grid)}, but it should be a table, such as "
            "{ neighbors = [5, 10] }."
        )
    return params | {"members": _candidates(members, grid, folder)}


def _candidates(members: Any, grid: Mapping[str, Any], folder: Path | None) -> list[dict[str, Any]]:
    mistakes = Mistakes()
    candidates = []
    unused = dict(grid)
    known = ["k"]
    for position, entry in enumerate(members, 1):
        with mistakes.at(f"members: number {position}"):
            table = member_table(entry)
            parameters = find_selector(table["selector"], folder, table).parameters
            known += parameters.names
            taken = [name for name in grid if name == "k" or parameters.accepts(name)]
            own = {name: grid[name] for name in taken if not _sets(table, name)}
            unused = {name: values for name, values in unused.items() if name not in own}
            candidates += [_at_point(table, point) for point in grid_points(own, fixed=())]
        _check_count(len(candidates))
    mistakes.raise_as(StudyError)
    for name in unused:
        if name in known:
            raise StudyError(f"{name!r} has both a fixed value and a grid. Keep one.")
        raise StudyError(f"grid: {unknown_name('parameter', name, dict.fromkeys(known))}")
    return candidates


def _sets(table: dict[str, Any], name: str) -> bool:
    return table.get("k") is not None if name == "k" else name in table["params"]


def _at_point(table: dict[str, Any], point: dict[str, Any]) -> dict[str, Any]:
    size = {"k": point["k"]} if "k" in point else {}
    params = {name: value for name, value in point.items() if name != "k"}
    return table | size | {"params": {**table["params"], **params}}


def _check_count(n_candidates: int) -> None:
    if n_candidates > MOST_CANDIDATES:
        raise StudyError(
            f"tuned would have {n_candidates:,} candidates or more, and the limit is "
            f"{MOST_CANDIDATES:,}. Use fewer members, or fewer values in its grid."
        )
