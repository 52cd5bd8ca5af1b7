"""What the log adds up to: the labels of each axis, what was planned, and the parts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from fsdask.archive import log
from fsdask.archive.parts import (
    Arrays,
    Part,
    SplitRecord,
    decode_results,
    decode_splits,
    read_part,
    results_owner,
    splits_owner,
)
from fsdask.archive.storage import Storage
from fsdask.records import Records

AXES = ("dataset", "algorithm", "classifier")


@dataclass(frozen=True)
class Binding:
    """What a label stands for."""

    label: str
    key: str  # of the definition
    definition: dict[str, Any]
    about: dict[str, Any]  # describes it, but does not determine its results
    entry: int  # the log entry that made the binding
    serial: int  # counts the bindings of its axis


@dataclass(frozen=True)
class Planned:
    """The cells that one study asked for."""

    entry: int
    datasets: dict[str, dict[str, Any]]  # by label: "repeats", "folds" and "k"
    algorithms: frozenset[str]
    classifiers: list[str]


class Ledger:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.length = 0  # entries read
        self.content_length = 0  # up to the last entry that results.zarr has to show
        self.bindings: dict[str, dict[str, Binding]] = {axis: {} for axis in AXES}  # in axis order
        self.sizes: list[int] = []  # the k axis
        self.plans: list[Planned] = []
        self.runs: dict[str, dict[str, Any]] = {}  # what each ran, with what, and when
        self.damaged: dict[str, Part] = {}  # of the parts that have been read, by name
        self._parts: defaultdict[str, list[tuple[int, Part]]] = defaultdict(list)
        self._serials = dict.fromkeys(AXES, 0)

    def refresh(self) -> None:
        for entry in log.read_from(self.storage, self.length):
            self._apply(entry)

    def try_append(self, entry: log.Entry) -> bool:
        """Add an entry, unless the log has grown since it was last read. Then catch up instead."""
        if log.create(self.storage, self.length, entry):
            self._apply(entry)
            return True
        self.refresh()
        return False

    def _apply(self, entry: log.Entry) -> None:
        number = self.length
        for axis, bindings in entry.get("bindings", {}).items():
            for fields in bindings:
                binding = Binding(**fields, entry=number, serial=self._serials[axis])
                self.bindings[axis][binding.label] = binding
                self._serials[axis] += 1
        for plan in entry.get("plans", ()):
            datasets = plan["datasets"]
            self.plans.append(
                Planned(number, datasets, frozenset(plan["algorithms"]), plan["classifiers"])
            )
            self.sizes += sorted(
                {k for each in datasets.values() for k in each["k"]} - {*self.sizes}
            )
        for fields in entry.get("parts", ()):
            self._parts[fields["owner"]].append((number, Part(**fields)))
        if "about" in entry:
            self.runs[entry["run"]] = entry["about"] | {"started": entry["time"]}
        if changes_results(entry):
            self.runs[entry["run"]]["last_written"] = entry["time"]
            self.content_length = number + 1
        self.length = number + 1

    def parts(self, owner: str, since: int = 0) -> list[Part]:
        """An owner's parts, oldest first, from log entry `since` on."""
        return [part for number, part in self._parts.get(owner, ()) if number >= since]

    def read(self, owner: str) -> Iterator[Arrays]:
        """The arrays of an owner's parts. A damaged part is noted and passed over."""
        for part in self.parts(owner):
            if (arrays := read_part(self.storage, part)) is None:
                self.damaged[part.name] = part
            else:
                yield arrays

    def records(
        self, data_key: str, algorithm_key: str, nested: bool, skip: Iterable[str] = ()
    ) -> Records:
        parts = self.read(results_owner(data_key, algorithm_key))
        return Records((each for part in parts for each in decode_results(part, skip)), nested)

    def splits(self, dataset_key: str) -> dict[tuple[int, int], SplitRecord]:
        """By (repeat, fold), with the reference at (-1, -1)."""
        parts = self.read(splits_owner(dataset_key))
        return {(each.repeat, each.fold): each for part in parts for each in decode_splits(part)}

    def planned(
        self, dataset: Binding, algorithm: Binding
    ) -> Iterator[tuple[dict[str, Any], list[str]]]:
        """The extent and classifiers of each plan that holds both, as they are now bound."""
        for plan in self.plans:
            if (
                plan.entry >= max(dataset.entry, algorithm.entry)
                and dataset.label in plan.datasets
                and algorithm.label in plan.algorithms
            ):
                bound = self.bindings["classifier"]
                current = [label for label in plan.classifiers if bound[label].entry <= plan.entry]
                yield plan.datasets[dataset.label], current


def changes_results(entry: log.Entry) -> bool:
    return "end" not in entry
