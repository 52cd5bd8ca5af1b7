"""What the log's entries add up to: the labels, the planned cells, the parts and the runs."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

from fsdask.archive.log.activity import Activity
from fsdask.archive.log.entries import FORMAT_VERSION, Entry
from fsdask.archive.log.group_axes import GroupAxes
from fsdask.archive.log.part_list import PartList
from fsdask.archive.parts import Part, data_owner, results_owner, splits_owner
from fsdask.models import MODELS
from fsdask.seeds import digest, permuted_key
from fsdask.targets import KINDS, Target, kind_of

AXES = ("dataset", "algorithm", "classifier")

Levels = dict[str, list[str]]  # by categorical feature, what each of its codes stands for
Truths = dict[str, list[list[str]]]  # by dataset, its true features in their groups
DataWarnings = dict[str, list[Any]]  # by dataset; each is a `DataWarning`

# An entry with one of these fields changes what results.zarr has to show.
_SHOWN = frozenset({"about", "parts", "lost", "minimal"})
# The attributes that a checkpoint stores as they are.
_PLAIN = (
    "checksums",
    "format",
    "is_minimal",
    "was_published",
    "content_length",
    "last_results",
    "last_replacement",
    "last_repacking",
    "sizes",
    "positives",
    "levels",
    "truths",
    "data_warnings",
    "runs",
    "serials",
)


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
    def data_point(self) -> dict[str, Any]:
        """The values that a grid gave to the parameters of a synthetic dataset."""
        return self.about.get("data_point", {})

    @property
    def is_preprocessed(self) -> bool:
        return "preprocessing" in self.definition["data"]

    @property
    def model_targets(self) -> tuple[str, ...]:
        """The kinds of target that a model takes. Only a user's own has them stored."""
        name = self.definition["classifier"]
        return (
            MODELS[name].targets
            if name in MODELS
            else tuple(self.about.get("targets", ["classes"]))
        )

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


def checksum_of(entry: Entry, format: int = FORMAT_VERSION) -> str:
    """It only tells two entries apart. Checkpoints keep one for each entry, so it is short."""
    return digest(entry) if format == 1 else digest(entry)[:12]


class Summary:
    def __init__(self) -> None:
        self.checksums: list[str] = []  # of all the entries
        self.format = FORMAT_VERSION  # of the latest entry
        self.is_minimal = False  # whether results.zarr is to do without the datasets' groups
        self.was_published = False  # whether results.zarr has to exist
        self.content_length = 0  # up to the last entry that results.zarr has to show
        self.last_results = -1  # the latest entry that gained or lost a part
        self.last_replacement = -1  # the latest entry that bound a label anew
        self.last_repacking = -1  # the latest entry after which files of parts may be deleted
        self.sizes: list[int] = []  # the k axis
        self.positives: dict[str, str] = {}  # the class last named, by dataset
        self.levels: dict[str, Levels] = {}  # those last given, by dataset
        self.truths: Truths = {}  # likewise
        self.data_warnings: DataWarnings = {}  # of the datasets that a run has inspected
        self.runs: dict[str, dict[str, Any]] = {}  # what each ran, with what, and when
        self.serials = dict.fromkeys(AXES, 0)
        self.bindings: dict[str, dict[str, Binding]] = {axis: {} for axis in AXES}  # in axis order
        self.plans: list[Planned] = []
        self.activity: dict[str, Activity] = {}  # by run
        self.listed = PartList()
        self.axes = GroupAxes()
        self._plans_by_dataset: dict[str, list[Planned]] = {}

    def as_json(self) -> dict[str, Any]:
        """The content of a checkpoint."""
        return {name: getattr(self, name) for name in _PLAIN} | {
            "bindings": {a: [vars(b) for b in own.values()] for a, own in self.bindings.items()},
            "plans": [vars(plan) | {"algorithms": sorted(plan.algorithms)} for plan in self.plans],
            "activity": {run: vars(each) for run, each in self.activity.items()},
            "listed": self.listed.as_json(),
            "axes": vars(self.axes),
        }

    def restore(self, stored: dict[str, Any]) -> None:
        """Take on the content of a checkpoint, in one step since other threads may be reading."""
        new = Summary()
        # An earlier release's checkpoint has no truths or data warnings.
        vars(new).update({name: stored[name] for name in _PLAIN if name in stored})
        for axis, bindings in stored["bindings"].items():
            new.bindings[axis] = {each["label"]: Binding(**each) for each in bindings}
        for plan in stored["plans"]:
            new._add_plan(plan, plan["entry"])
        new.activity = {run: Activity(**each) for run, each in stored["activity"].items()}
        new.listed = PartList.from_json(stored["listed"])
        new.axes = GroupAxes(**stored["axes"])
        vars(self).update(vars(new))

    def apply(self, entry: Entry, format: int = FORMAT_VERSION) -> None:
        number = self.length
        self._note_labels(entry, number)
        self._note_axes(entry, number, format)
        self.listed.apply(entry, number)
        self._note_run(entry, number, format)
        self.format = format
        self.is_minimal = entry.get("minimal", self.is_minimal)
        if format == 1:  # it published before it computed anything
            self.was_published |= any(p["owner"][:8] == "results/" for p in entry.get("parts", ()))
        if "parts" in entry or "lost" in entry:
            self.last_results = number
        if "repacked" in entry:
            self.last_repacking = number
        if not _SHOWN.isdisjoint(entry):
            self.content_length = number + 1
        self.checksums.append(checksum_of(entry, format))

    def _note_labels(self, entry: Entry, number: int) -> None:
        for axis, bindings in entry.get("bindings", {}).items():
            for fields in bindings:
                binding = Binding(**fields, entry=number, serial=self.serials[axis])
                self.bindings[axis][binding.label] = binding
                self.serials[axis] += 1
                if axis == "dataset":
                    self.positives.pop(binding.label, None)
                    self.levels.pop(binding.label, None)
                    self.truths.pop(binding.label, None)
                    self.data_warnings.pop(binding.label, None)
        self.positives |= entry.get("positives", {})
        self.levels |= entry.get("levels", {})
        self.truths |= entry.get("truths", {})
        self.data_warnings |= entry.get("data_warnings", {})
        for plan in entry.get("plans", ()):
            self._add_plan(plan, number)
            sizes = {k for each in plan["datasets"].values() for k in each["k"]}
            self.sizes += sorted(sizes - {*self.sizes})
        if entry.get("replaces"):
            self.last_replacement = number

    def _note_axes(self, entry: Entry, number: int, format: int) -> None:
        planned = [each for plan in entry.get("plans", ()) for each in plan["datasets"].items()]
        if not planned and "bindings" not in entry and "extends_groups" not in entry:
            return
        for _, extent in planned:
            self.axes.grow({"repeat": extent["repeats"], "fold": extent["folds"]})
        self.axes.grow({axis: len(self.bindings[axis]) for axis in ("algorithm", "classifier")})
        self.axes.grow({"k": len(self.sizes), "position": max(self.sizes, default=0)})
        is_for_all = format == 1 or "extends_groups" in entry
        self.axes.extend(self.bindings["dataset"] if is_for_all else dict(planned), number)

    def _add_plan(self, plan: dict[str, Any], number: int) -> None:
        added = Planned(
            number, plan["datasets"], frozenset(plan["algorithms"]), plan["classifiers"]
        )
        self.plans.append(added)
        for label in added.datasets:
            self._plans_by_dataset.setdefault(label, []).append(added)

    def with_only(self, bindings: dict[str, dict[str, Binding]]) -> Self:
        """A copy that is as if no other labels had been bound or planned."""
        other = copy(self)
        other.bindings, other.plans, other._plans_by_dataset = bindings, [], {}
        datasets, algorithms, classifiers = (bindings[axis] for axis in AXES)
        for plan in self.plans:
            kept = {
                "datasets": {name: own for name, own in plan.datasets.items() if name in datasets},
                "algorithms": [name for name in plan.algorithms if name in algorithms],
                "classifiers": [name for name in plan.classifiers if name in classifiers],
            }
            other._add_plan(kept, plan.entry)
        return other

    def _note_run(self, entry: Entry, number: int, format: int) -> None:
        run, time = entry["run"], entry["time"]
        if entry.get("earlier_runs"):
            self.runs = entry["earlier_runs"] | self.runs
        for earlier, fields in entry.get("earlier_activity", {}).items():
            if earlier not in self.activity or self.activity[earlier].first < 0:
                foreign = {"first": -1, "last": -1, "publishes_from": None}
                self.activity[earlier] = Activity(**fields | foreign)
        if "about" in entry:
            self.runs[run] = entry["about"] | {"started": entry["about"].get("started", time)}
        if "parts" in entry:
            self.runs[run]["last_written"] = time
        own = self.activity.setdefault(run, Activity(number, number, time, time))
        own.note(entry, number, format)
        if "settles" in entry or (format == 1 and "end" in entry):
            self.was_published = True
            named = {run, *entry.get("settles", ())}
            for other, activity in self.activity.items():
                activity.is_settled |= other in named or activity.last < own.first

    @property
    def length(self) -> int:
        return len(self.checksums)

    @property
    def lost(self) -> set[str]:
        return self.listed.lost

    def began_as(self, length: int, checksum: str) -> bool:
        """Whether it has that many entries, the last of them with that checksum."""
        return self.checksums[length - 1 : length] == [checksum]

    def live_runs(self) -> dict[str, Activity]:
        return {run: each for run, each in list(self.activity.items()) if each.is_alive()}

    def runs_in_doubt(self) -> dict[str, Activity]:
        """The runs that may have left old chunks of results.zarr over newer ones."""
        return {run: each for run, each in list(self.activity.items()) if each.is_in_doubt}

    def parts(self, owner: str) -> list[Part]:
        """An owner's parts, lost ones too, oldest first."""
        return list(self.listed.by_owner.get(owner, ()))

    def owners(self) -> list[str]:
        return list(self.listed.by_owner)

    def changed_since(self, owner: str, number: int) -> bool:
        return self.listed.last_change.get(owner, -1) >= number

    def has_inputs(self, dataset: Binding) -> bool:
        """Whether the log lists a dataset's data and splits, and has not lost them."""
        owners = data_owner(dataset.about["data_key"]), splits_owner(dataset.key)
        return all(any(part.name not in self.lost for part in self.parts(o)) for o in owners)

    def target_kind(self, dataset: Binding) -> type[Target]:
        """From the log alone. Until the dataset's data is stored, it is the first kind."""
        for part in self.parts(data_owner(dataset.about["data_key"])):
            return kind_of(part.extent)
        return next(iter(KINDS.values()))

    def n_permutations(self, dataset: Binding) -> int:
        """The most that were planned for a dataset, as it is now bound."""
        plans = (p.datasets[dataset.label] for p in self._current_plans(dataset))
        return max((each.get("permutations", 0) for each in plans), default=0)

    def result_owners(self, dataset: Binding, permutation: int | None = None) -> list[list[str]]:
        """Who may hold each algorithm's results, in the order of that axis."""
        keys, algorithms = dataset.data_keys(permutation), self.bindings["algorithm"].values()
        return [[results_owner(key, each.key) for key in keys] for each in algorithms]

    def planned(
        self, dataset: Binding, algorithm: Binding, permutation: int | None = None
    ) -> Iterator[tuple[dict[str, Any], list[str]]]:
        """The extent and classifiers of each plan that holds both, as they are now bound."""
        target = self.target_kind(dataset)
        for plan in self._current_plans(dataset):
            if (
                plan.entry >= algorithm.entry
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

    def _current_plans(self, dataset: Binding) -> list[Planned]:
        """The plans that hold a dataset as it is now bound."""
        plans = self._plans_by_dataset.get(dataset.label, ())
        return [plan for plan in plans if plan.entry >= dataset.entry]
