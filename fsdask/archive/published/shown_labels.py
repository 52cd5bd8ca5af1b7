"""The labels that queries show: those that are published and have not been dropped.

They come from the log, which has them all, so that no coordinate of results.zarr is fetched.
"""

from collections.abc import Mapping
from copy import copy
from functools import cached_property

import numpy as np
import xarray as xr

from fsdask.archive.log.state import LogState
from fsdask.archive.log.summary import AXES
from fsdask.archive.published.cells import Cells
from fsdask.archive.published.coordinates import root_coordinates
from fsdask.arrays import Integers
from fsdask.selectors.filters.random_baseline import COVARIATES_ONLY


class ShownLabels:
    def __init__(self, log: LogState, lengths: Mapping[str, int]) -> None:
        """`lengths` are those of the published axes. The log's may be longer."""
        self._whole_log = log
        self.places: dict[str, Integers] = {}  # by axis, where each shown label is stored
        shown = {}
        for axis in AXES:
            published = list(log.bindings[axis].values())[: lengths[axis]]
            kept = {place: each for place, each in enumerate(published) if not each.is_dropped}
            self.places[axis] = np.array(list(kept), dtype=np.int64)
            shown[axis] = {each.label: each for each in kept.values()}
        self.log = log.with_only(shown)  # not for reading results, as its axes have moved

        extents = []
        self.n_permutations: dict[str, int] = {}  # by dataset
        for plan in self.log.plans:
            for label, extent in plan.datasets.items() if plan.algorithms else ():
                extents.append(extent)
                most = max(extent.get("permutations", 0), self.n_permutations.get(label, 0))
                self.n_permutations[label] = most
        planned = {k for each in extents for k in each["k"]}
        sizes = {place: k for place, k in enumerate(log.sizes[: lengths["k"]]) if k in planned}
        self.places["k"] = np.array(list(sizes), dtype=np.int64)
        longest = {
            "repeat": max((each["repeats"] for each in extents), default=0),
            "fold": max((each["folds"] for each in extents), default=0),
            "position": max(sizes.values(), default=0),
        }
        for axis, length in longest.items():
            self.places[axis] = np.arange(min(length, lengths[axis]))

        self.cells = Cells(
            datasets=list(self.log.bindings["dataset"]),
            algorithms=list(self.log.bindings["algorithm"]),
            sizes=list(sizes.values()),
            classifiers=list(self.log.bindings["classifier"]),
            n_repeats=len(self.places["repeat"]),
            n_folds=len(self.places["fold"]),
            tables={
                axis: {label: each.about["table"] for label, each in own.items()}
                for axis, own in self.log.bindings.items()
            },
            covariates_only=tuple(
                label
                for label, each in self.log.bindings["algorithm"].items()
                if each.definition["selector"] == COVARIATES_ONLY
            ),
        )

    @cached_property
    def coordinates(self) -> dict[str, xr.Variable]:
        """Those of the root: the labels of each axis, and facts about each label."""
        labelled = copy(self._whole_log)
        labelled.bindings = self.log.bindings
        numbered = {axis: self.places[axis] for axis in ("repeat", "fold", "position")}
        numbered["k"] = np.array(self.cells.sizes, dtype=np.int64)
        coordinates = {}
        for each, stored in root_coordinates(labelled).items():
            values = numbered.get(each.name, stored)
            if each.dtype == "string":
                variable = xr.Variable(each.dims, np.array(values, dtype=object), fastpath=True)
            else:
                attributes = {"long_name": each.meaning}
                variable = xr.Variable(each.dims, np.array(values, dtype=each.dtype), attributes)
            coordinates[each.name] = variable
        return coordinates
