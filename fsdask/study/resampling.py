"""The [resampling] section, and a dataset's own `resampling` table."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from fsdask.errors import Mistakes, StudyError
from fsdask.parameters import Count, Parameters, grid_points, plain
from fsdask.resampling import SCHEMES, Resampling
from fsdask.study.tables_and_grids import as_table, known_keys

DEFAULT_SCHEME = "kfold"


@dataclass(frozen=True)
class ResamplingDesign:
    """One point of a resampling grid."""

    resampling: Resampling
    repeats: int
    point: dict[str, Any]


def _every_scheme(
    *, repeats: Count = 10, hide_labels: Annotated[float, Field(ge=0, lt=1)] = 0.0
) -> None:
    """Declares the keys that all schemes take."""


_COMMON = Parameters(_every_scheme, leading=0)


def read_designs(
    table: dict[str, Any], seed: int, place: str, mistakes: Mistakes
) -> list[ResamplingDesign]:
    scheme = SCHEMES[table.get("scheme", DEFAULT_SCHEME)]
    allowed = ["scheme", "grid", *_COMMON.names, *scheme.parameters.names]
    fixed = known_keys(table, allowed, place, mistakes)
    fixed.pop("scheme", None)
    designs = []
    for point in grid_points(as_table(fixed.pop("grid", {}), "grid"), fixed):
        if "scheme" in point:
            raise StudyError("a grid cannot vary 'scheme'. List the dataset once for each scheme.")
        settings = fixed | point
        common = {name: settings.pop(name) for name in _COMMON.names if name in settings}
        checked = _COMMON.defaults | _COMMON.check(common)
        repeats, params = checked["repeats"], scheme.parameters.check(settings, kind="key")
        resampling = Resampling(scheme, params, seed, checked["hide_labels"])
        if scheme.repeats:
            repeats = scheme.repeats(resampling.settings)
            if common.get("repeats", repeats) != repeats:
                raise StudyError(f"here {scheme.name} has repeats = {repeats}. Remove 'repeats'.")
        designs.append(ResamplingDesign(resampling, repeats, plain("grid", point)))
    return designs


def overridden(general: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """A dataset's keys over the study's. Under another scheme only common keys carry over.

    >>> overridden({"repeats": 5, "grid": {"folds": [3, 5]}}, {"folds": 2})
    {'repeats': 5, 'folds': 2, 'grid': {}}
    """
    scheme = general.get("scheme", DEFAULT_SCHEME)
    same_scheme = own.get("scheme", scheme) == scheme
    fixes_repeats = not same_scheme and SCHEMES[own["scheme"]].repeats
    carried = [name for name in _COMMON.names if name != "repeats" or not fixes_repeats]
    own_grid = as_table(own.get("grid", {}), "grid")

    def inherited(table: dict[str, Any]) -> dict[str, Any]:
        return {
            key: value
            for key, value in table.items()
            if key not in (*own, *own_grid, "grid") and (same_scheme or key in carried)
        }

    grid = inherited(as_table(general.get("grid", {}), "grid")) | own_grid
    return inherited(general) | own | {"grid": grid}
