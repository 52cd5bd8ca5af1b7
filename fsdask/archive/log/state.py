"""The state after reading the log: the labels of each axis, the planned cells, and the parts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from fsdask.archive.log import entries
from fsdask.archive.parts import (
    Arrays,
    Part,
    PermutedSplitRecord,
    SplitRecord,
    data_owner,
    decode_permuted_splits,
    decode_splits,
    effects_owner,
    is_intact,
    load_arrays,
    permutations_owner,
    results_owner,
    splits_owner,
)
from fsdask.archive.storage.folder import Storage
from fsdask.models import MODELS
from fsdask.record_columns import decode_records
from fsdask.records import Record
from fsdask.seeds import digest
from fsdask.study.permutations import permuted_key
from fsdask.targets import KINDS, Target, kind_of

AXES = ("dataset", "algorithm", "classifier")

Levels = dict[str, list[str]]  # by categorical feature, what each of its codes stands for


@dataclass(frozen=True)
class Binding:
    """What a label stands for."""

    label: str
    key: str  # of the definition; empty once the label is retired, and stands for nothing
    definition: dict[str, Any]
    about: dict[str, Any]  # describes it, but does not determine its results
    entry: int  # the log entry that made the binding
    serial: int  # counts the bindings of its axis

    @property
    def is_dropped(self) -> bool:
        """Whether the label was dropped. It keeps its place on the axis, but no query shows it."""
        return "dropped" in self.about

    @property
    def is_preprocessed(self) -> bool:
        return "preprocessing" in self.definition["data"]

    @property
    def model_targets(self) -> tuple[str, ...]:
        """The kinds of target that a model takes. A user's own is a classifier."""
        name = self.definition["classifier"]
        return MODELS[name].targets if name in MODELS else ("classes",)

    def data_keys(self, permutation: int | None = None) -> list[str]:
        """Those of a dataset's results, under its true labels or one permutation, best first."""
        own, seed = self.about["data_key"], self.definition["seed"]
        if permutation is None:
            return [own]
        return [permuted_key(own, seed, permutation, rankings) for rankings in (True, False)]


@dataclass(frozen=True)
class Planned:
    """The cells that one study asked for."""

    entry: int
    datasets: dict[str, dict[str, Any]]  # by label: "repeats", "folds", "k", maybe "permutations"
    algorithms: frozenset[str]
    classifiers: list[str]

    def asks_for(self, plan: dict[str, Any]) -> bool:
        """Whether it is the same as a plan in the form that the log holds."""
        asked = plan["datasets"], frozenset(plan["algorithms"]), set(plan["classifiers"])
        return asked == (self.datasets, self.algorithms, set(self.classifiers))


@dataclass
class Span:
    """Where a run's entries lie in the log."""

    first: int
    last: int
    ended: bool = False


class LogState:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.checksums: list[str] = []  # of the entries read
        self.format = entries.FORMAT_VERSION  # of the latest entry
        self.is_minimal = False  # whether results.zarr is to do without the datasets' groups
        self.was_published = False  # whether results.zarr has to exist
        self.last_results = -1  # the latest entry that gained or lost a part
        self.content_length = 0  # up to the last entry that results.zarr has to show
        self.bindings: dict[str, dict[str, Binding]] = {axis: {} for axis in AXES}  # in axis order
        self.last_replacement = -1  # the latest entry that bound a label anew
        self.sizes: list[int] = []  # the k axis
        self.plans: list[Planned] = []
        self.positives: dict[str, str] = {}  # the class last named, by dataset
        self.levels: dict[str, Levels] = {}  # those last given, by dataset
        self.runs: dict[str, dict[str, Any]] = {}  # what each ran, with what, and when
        self.damaged: dict[str, Part] = {}  # found so by this reader and not yet lost, by name
        self.lost: set[str] = set()  # parts that the log knows to be bad
        self.found: dict[str, Part] = {}  # lost, but seen intact by this reader
        self._spans: dict[str, Span] = {}  # by run
        self._parts: dict[str, list[Part]] = {}  # by owner
        self._last_change: dict[str, int] = {}  # by owner
        self._serials = dict.fromkeys(AXES, 0)

    @classmethod
    def open(cls, storage: Storage) -> "LogState":
        """The whole log of an archive, or an empty one where there is room for an archive."""
        log = cls(storage)
        if entries.exists(storage):
            log.refresh()
            entries.check_no_gap(storage, log.length)
        return log

    @property
    def length(self) -> int:
        return len(self.checksums)

    def refresh(self) -> None:
        for entry in entries.read_from(self.storage, self.length):
            self._apply(entry)

    def has_grown(self) -> bool:
        """Whether there are entries that have not been read."""
        return next(entries.read_from(self.storage, self.length), None) is not None

    def has_unread_replacement(self) -> bool:
        """Whether an entry that has not been read replaces or drops a label."""
        return any(each.get("replaces") for each in entries.read_from(self.storage, self.length))

    def began_as(self, length: int, checksum: str) -> bool:
        """Whether it has that many entries, the last of them with that checksum."""
        return self.checksums[length - 1 : length] == [checksum]

    def try_append(self, entry: entries.Entry) -> bool:
        """Add an entry, unless the log has grown since it was last read. Then catch up instead."""
        if entries.create(self.storage, self.length, entry):
            self._apply(entry)
            return True
        self.refresh()
        return False

    def _apply(self, entry: entries.Entry) -> None:
        number = self.length
        for axis, bindings in entry.get("bindings", {}).items():
            for fields in bindings:
                binding = Binding(**fields, entry=number, serial=self._serials[axis])
                self.bindings[axis][binding.label] = binding
                self._serials[axis] += 1
                if axis == "dataset":
                    self.positives.pop(binding.label, None)
                    self.levels.pop(binding.label, None)
        self.positives |= entry.get("positives", {})
        self.levels |= entry.get("levels", {})
        for plan in entry.get("plans", ()):
            datasets = plan["datasets"]
            self.plans.append(
                Planned(number, datasets, frozenset(plan["algorithms"]), plan["classifiers"])
            )
            self.sizes += sorted(
                {k for each in datasets.values() for k in each["k"]} - {*self.sizes}
            )
        if entry.get("replaces"):
            self.last_replacement = number
        for fields in entry.get("parts", ()):
            self._parts.setdefault(fields["owner"], []).append(Part(**fields | {"entry": number}))
            self.was_published |= fields["owner"].startswith("results/")
            self._last_change[fields["owner"]] = number
        for name, owner in entry.get("lost", {}).items():
            self.lost.add(name)
            self.damaged.pop(name, None)
            self._last_change[owner] = number
        for name, owner in entry.get("found", {}).items():
            self.lost.discard(name)
            self.found.pop(name, None)
            self._last_change[owner] = number
        if "parts" in entry or "lost" in entry:
            self.last_results = number
        self._note_run(entry, number)
        if changes_results(entry):
            self.content_length = number + 1
        self.checksums.append(digest(entry))

    def _note_run(self, entry: entries.Entry, number: int) -> None:
        run = entry["run"]
        span = self._spans.setdefault(run, Span(number, number))
        span.last, span.ended = number, "end" in entry
        self.runs = entry.get("earlier_runs", {}) | self.runs
        if "about" in entry:
            self.runs[run] = entry["about"] | {"started": entry["time"]}
        if "parts" in entry:
            self.runs[run]["last_written"] = entry["time"]

    def in_doubt_since(self, own_run: str = "") -> int | None:
        """The first entry of any run that may have left old chunks over newer ones.

        That is a run that never ended. The doubt is lifted by a run that starts later, and ends.
        """
        lifted = max((span.first for span in self._spans.values() if span.ended), default=-1)
        others = [span for run, span in self._spans.items() if run != own_run]
        doubtful = [span.first for span in others if not span.ended and span.last > lifted]
        return min(doubtful, default=None)

    def parts(self, owner: str) -> list[Part]:
        """An owner's parts, lost ones too, oldest first."""
        return list(self._parts.get(owner, ()))

    def owners(self) -> list[str]:
        return list(self._parts)

    def changed_since(self, owner: str, number: int) -> bool:
        return self._last_change.get(owner, -1) >= number

    def contents(self, owner: str) -> Iterator[tuple[Part, bytes]]:
        """An owner's intact parts. One that is missing or damaged is noted and passed over."""
        parts = self.parts(owner)
        contents = self.storage.read_many([part.path for part in parts])
        for part, content in zip(parts, contents, strict=True):
            if content is not None and is_intact(part, content):
                if part.name in self.lost:
                    self.found[part.name] = part
                yield part, content
            elif part.name not in self.lost:
                self.damaged[part.name] = part

    def has_inputs(self, dataset: Binding) -> bool:
        """Whether the log lists a dataset's data and splits, and has not lost them."""
        owners = data_owner(dataset.about["data_key"]), splits_owner(dataset.key)
        return all(any(part.name not in self.lost for part in self.parts(o)) for o in owners)

    def target_kind(self, dataset: Binding) -> type[Target]:
        """From the log alone. Until the dataset's data is stored, it is the first kind."""
        for part in self.parts(data_owner(dataset.about["data_key"])):
            return kind_of(part.extent.get("class_name", 0))
        return next(iter(KINDS.values()))

    def read(self, owner: str) -> Iterator[Arrays]:
        return (load_arrays(content) for _, content in self.contents(owner))

    def read_part(self, part: Part) -> Arrays | None:
        """One part's arrays, or None if it is missing or damaged."""
        content = self.storage.read(part.path)
        return load_arrays(content) if content and is_intact(part, content) else None

    def records(
        self, data_key: str, algorithm_key: str, skip: Iterable[str] = ()
    ) -> Iterator[Record]:
        for arrays in self.read(results_owner(data_key, algorithm_key)):
            yield from decode_records(arrays, skip)

    def effects(self, data_key: str) -> Iterator[Record]:
        for arrays in self.read(effects_owner(data_key)):
            yield from decode_records(arrays)

    def splits(self, dataset_key: str) -> dict[tuple[int, int], SplitRecord]:
        """By (repeat, fold), with the reference at (-1, -1)."""
        parts = self.read(splits_owner(dataset_key))
        return {(each.repeat, each.fold): each for part in parts for each in decode_splits(part)}

    def permuted_splits(
        self, dataset_key: str
    ) -> defaultdict[int, dict[tuple[int, int], PermutedSplitRecord]]:
        """The same by permutation."""
        splits: defaultdict[int, dict[tuple[int, int], PermutedSplitRecord]] = defaultdict(dict)
        for part in self.read(permutations_owner(dataset_key)):
            for each in decode_permuted_splits(part):
                splits[each.permutation][each.repeat, each.fold] = each
        return splits

    def n_permutations(self, dataset: Binding) -> int:
        """The most that were planned for a dataset, as it is now bound."""
        plans = (p.datasets.get(dataset.label, {}) for p in self.plans if p.entry >= dataset.entry)
        return max((each.get("permutations", 0) for each in plans), default=0)

    def result_owners(self, dataset: Binding, permutation: int | None = None) -> list[list[str]]:
        """Who may hold each algorithm's results, in the order of that axis."""
        keys, algorithms = dataset.data_keys(permutation), self.bindings["algorithm"].values()
        return [[results_owner(key, each.key) for key in keys] for each in algorithms]

    def all_result_owners(self, dataset: Binding, permuted: bool) -> list[str]:
        """The same in one list, for the true labels or for all the permutations."""
        numbers = range(self.n_permutations(dataset)) if permuted else [None]
        return [owner for n in numbers for own in self.result_owners(dataset, n) for owner in own]

    def extent(self, dataset: Binding) -> dict[str, int]:
        """The most repeats and folds that were ever planned under a dataset's label."""
        plans = [p.datasets[dataset.label] for p in self.plans if dataset.label in p.datasets]
        return {dim: max(each[f"{dim}s"] for each in plans) for dim in ("repeat", "fold")}

    def planned(
        self, dataset: Binding, algorithm: Binding, permutation: int | None = None
    ) -> Iterator[tuple[dict[str, Any], list[str]]]:
        """The extent and classifiers of each plan that holds both, as they are now bound."""
        target = self.target_kind(dataset)
        for plan in self.plans:
            if (
                plan.entry >= max(dataset.entry, algorithm.entry)
                and dataset.label in plan.datasets
                and algorithm.label in plan.algorithms
                and (
                    permutation is None
                    or permutation < plan.datasets[dataset.label].get("permutations", 0)
                )
            ):
                bound = self.bindings["classifier"]
                current = [label for label in plan.classifiers if bound[label].entry <= plan.entry]
                # Format 1 may also plan models that do not suit the dataset. They never score.
                suited = [label for label in current if target.suits(bound[label].model_targets)]
                yield plan.datasets[dataset.label], suited


def changes_results(entry: entries.Entry) -> bool:
    return "end" not in entry
