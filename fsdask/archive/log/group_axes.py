"""How far along the root's axes each dataset's Zarr group reaches.

xarray opens results.zarr as one tree only if all groups have the root's axes. But extending a group
rewrites some ten files. So in a large archive, a study extends only the groups of its own datasets.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

_FEW_OTHER_GROUPS = 3

Lengths = dict[str, int]  # by axis


@dataclass
class GroupAxes:
    of_root: Lengths = field(default_factory=dict)
    of_group: dict[str, Lengths] = field(default_factory=dict)  # by dataset
    last_change: dict[str, int] = field(default_factory=dict)  # by dataset, a log entry

    def grow(self, lengths: Lengths) -> None:
        """Make the root's axes at least so long."""
        longer = {axis: n for axis, n in lengths.items() if n > self.of_root.get(axis, -1)}
        self.of_root = self.of_root | longer  # a new dict, as groups share the old one

    def extend(self, datasets: Collection[str], entry: int) -> None:
        """Give the root's axes to the groups of these datasets, and to the others if few."""
        others = self.of_group.keys() - set(datasets)
        for label in [*datasets, *(others if len(others) <= _FEW_OTHER_GROUPS else ())]:
            if self.of_group.get(label) != self.of_root:
                self.of_group[label] = self.of_root
                self.last_change[label] = entry
