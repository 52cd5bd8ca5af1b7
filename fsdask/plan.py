"""What a study asks for, by key, and what of that is still to be done."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fsdask.datasets import Dataset
from fsdask.models import Model
from fsdask.records import ON_PERMUTED_LABELS, Records, SelectionRecord
from fsdask.resampling import Split
from fsdask.seeds import digest
from fsdask.selectors import Algorithm
from fsdask.study import Study
from fsdask.study.datasets import StudyDataset
from fsdask.study.permutations import permuted_key
from fsdask.study.preprocessed import steps_of


class SplitPosition(NamedTuple):
    """Where a split stands in the study. The reference has no repeat or fold."""

    dataset: str
    repeat: int | None
    fold: int | None
    split: Split


@dataclass(frozen=True)
class Block:
    """All that one algorithm does on one set of data, however many labels either goes by."""

    data_key: str
    algorithm_key: str
    data: Dataset
    algorithm: Algorithm
    label: str  # the algorithm's
    places: list[SplitPosition]  # no two with equal splits
    sizes: list[int]
    classifiers: dict[str, Model]  # by key
    keep_rankings: bool
    timeout: float | None  # seconds per trial
    permuted: bool = False  # whether the data's labels are shuffled
    measures_effects: bool = False  # one block does, for each set of data that needs them stored

    @property
    def key(self) -> tuple[str, str]:
        return self.data_key, self.algorithm_key

    @property
    def n_values(self) -> int:
        return self.data.n_samples * self.data.n_features


@dataclass(frozen=True)
class Cell:
    k: int
    selection: SelectionRecord | int  # a stored one, or the depth of one that the trial makes
    classifiers: dict[str, Model]  # those with no score yet


@dataclass(frozen=True)
class Trial:
    """The work that remains on one split."""

    block: Block
    place: SplitPosition
    depths: list[int]  # of the selections to make
    cells: list[Cell]
    # Such a trial does nothing else, so that it shares no timeout with a selection.
    measures_effects: bool = False


def blocks_of(study: Study) -> list[Block]:
    """The study's work, one set of data after another, with equal keys merged."""
    places: dict[str, dict[str, SplitPosition]] = {}
    datasets = {}
    for data_key, label, dataset, permuted in _data_of(study):
        datasets[data_key] = dataset, permuted
        by_split = places.setdefault(data_key, {})
        by_split.setdefault(
            dataset.reference.key, SplitPosition(label, None, None, dataset.reference)
        )
        for repeat, folds in enumerate(dataset.splits):
            for fold, split in enumerate(folds):
                by_split.setdefault(split.key, SplitPosition(label, repeat, fold, split))
    algorithms: dict[str, tuple[str, Algorithm]] = {}
    for label, entry in study.algorithms.items():
        algorithms.setdefault(digest(entry.algorithm.definition), (label, entry.algorithm))
    classifiers = {
        digest(e.classifier.definition): e.classifier for e in study.classifiers.values()
    }
    shared_places = {key: list(by_split.values()) for key, by_split in places.items()}
    first_algorithm = next(iter(algorithms))
    return [
        Block(
            data_key=data_key,
            algorithm_key=algorithm_key,
            data=dataset.data,
            algorithm=algorithm,
            label=label,
            places=shared_places[data_key],
            sizes=dataset.sizes,
            classifiers=classifiers,
            keep_rankings=study.keep_permuted_rankings if permuted else study.keep_rankings,
            timeout=study.timeout,
            permuted=permuted,
            measures_effects=(
                algorithm_key == first_algorithm and not permuted and _needs_effects(dataset.data)
            ),
        )
        for data_key, (dataset, permuted) in datasets.items()
        for algorithm_key, (label, algorithm) in algorithms.items()
    ]


def _needs_effects(data: Dataset) -> bool:
    """Without preprocessing, a query measures them on the data that the archive holds."""
    return bool(steps_of(data)) and len(data.classes) > 0


def _data_of(study: Study) -> Iterator[tuple[str, str, StudyDataset, bool]]:
    """(key, label, dataset, whether it is permuted). The true labels come first."""
    keys = {label: digest(dataset.content) for label, dataset in study.datasets.items()}
    for label, dataset in study.datasets.items():
        yield keys[label], label, dataset, False
    for label, permuted in study.permuted.items():
        for number, dataset in enumerate(permuted):
            key = permuted_key(keys[label], study.seed, number, study.keep_permuted_rankings)
            yield key, label, dataset, True


def remaining_trials(block: Block, stored: Records) -> Iterator[Trial]:
    """The trials of a block that the stored records do not complete."""
    nested = block.algorithm.nested
    for place in block.places:
        depths, cells = set(), []
        for k in block.sizes:
            selection = stored.selection(place.split.key, k)
            if selection is None:
                depths.add(depth := block.sizes[-1] if nested else k)
                cells.append(Cell(k, depth, block.classifiers))
            elif not selection.error:
                scores = stored.scores(selection, k, block.classifiers)
                pairs = zip(block.classifiers.items(), scores, strict=True)
                if unscored := dict(item for item, score in pairs if score is None):
                    cells.append(Cell(k, selection, unscored))
        if place.repeat is None:
            cells = []
            if block.measures_effects and stored.effects(place.split.key) is None:
                yield Trial(block, place, [], [], measures_effects=True)
        if depths or cells:
            yield Trial(block, place, sorted(depths), cells)


def stored_failures(block: Block, stored: Records) -> Iterator[str]:
    """The reason for each trial of the block that failed."""
    for place in block.places if stored.any_failed else ():
        for k in block.sizes:
            if (selection := stored.selection(place.split.key, k)) is None:
                continue
            records = [selection, *stored.scores(selection, k, block.classifiers)]
            if reason := next((each.error for each in records if each and each.error), ""):
                yield ON_PERMUTED_LABELS + reason if block.permuted else reason
                break
