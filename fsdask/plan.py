"""The work that a study asks for, and the part of it that an archive does not hold yet.

A selection's depth is the k that the selector is asked for. A nested selector is asked once, for
the largest k, and the cells of every smaller k take the top of that selection.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from fsdask.models import Model
from fsdask.records import ON_PERMUTED_LABELS, Records, SelectionRecord
from fsdask.resampling import Split
from fsdask.seeds import digest, permuted_key
from fsdask.selectors import Algorithm
from fsdask.study import Study
from fsdask.study.compatibility import algorithms_for, models_for
from fsdask.study.datasets import StudyDataset
from fsdask.study.trial_data import TrialData


class SplitPosition(NamedTuple):
    """Where a split stands in the study. The reference has no repeat or fold."""

    dataset: str
    repeat: int | None
    fold: int | None
    split: Split


class Original(NamedTuple):
    """The data, with its true labels, that permutations are made of."""

    key: str
    data: TrialData


@dataclass(frozen=True)
class Block:
    """The trials of one algorithm on one set of data."""

    data_key: str
    algorithm_key: str
    data: TrialData
    algorithm: Algorithm
    label: str  # the algorithm's
    reference: SplitPosition
    positions: list[SplitPosition]  # no two with equal splits; the reference is one of them
    sizes: list[int]
    models: dict[str, Model]  # by key
    keep_rankings: bool
    timeout: float | None  # seconds per trial
    original: Original | None = None  # if the data's labels are shuffled
    measures_effects: bool = False  # one block does, for each set of data that needs them stored

    @property
    def key(self) -> tuple[str, str]:
        return self.data_key, self.algorithm_key

    @property
    def permuted(self) -> bool:
        return self.original is not None

    @property
    def n_values(self) -> int:
        return self.data.dataset.n_samples * self.data.dataset.n_features

    @property
    def n_cells(self) -> int:
        return len(self.sizes) * sum(each.repeat is not None for each in self.positions)


@dataclass(frozen=True)
class Cell:
    k: int
    selection: SelectionRecord | int  # a stored one, or the depth of one that the trial makes
    models: dict[str, Model]  # those with no score yet


@dataclass(frozen=True)
class Trial:
    """The work that remains on one split."""

    block: Block
    position: SplitPosition
    depths: list[int]  # of the selections to make
    cells: list[Cell]
    # Such a trial does nothing else, so that it shares no timeout with a selection.
    measures_effects: bool = False


@dataclass(frozen=True)
class Shard:
    """One of `count` shares of a study's trials, numbered from 0."""

    index: int = 0
    count: int = 1

    def share_of(self, blocks: list[Block]) -> list[Block]:
        """All of a study's blocks, cut down to this shard's trials. Those with none are left out.

        The trials are dealt in turn, like cards, so the study alone decides who gets which.
        """
        if self.count == 1:
            return blocks
        share = []
        dealt = 0
        for block in blocks:
            measures_effects = block.measures_effects and dealt % self.count == self.index
            dealt += block.measures_effects
            positions = block.positions[(self.index - dealt) % self.count :: self.count]
            dealt += len(block.positions)
            if positions or measures_effects:
                share.append(replace(block, positions=positions, measures_effects=measures_effects))
        return share


WHOLE = Shard(0, 1)


def blocks_of(study: Study) -> list[Block]:
    """The study's work, one set of data after another. Labels with equal keys share a block."""
    datasets = {}
    positions: dict[str, dict[str, SplitPosition]] = {}  # by the keys of the data and the split
    for data_key, label, dataset, original in _data_of(study):
        datasets[data_key] = dataset, original
        by_split = positions.setdefault(data_key, {})
        for position in _positions(label, dataset):
            by_split.setdefault(position.split.key, position)
    keys = {label: digest(each.algorithm.definition) for label, each in study.algorithms.items()}
    model_keys = {label: digest(each.model.definition) for label, each in study.classifiers.items()}

    blocks = []
    for data_key, (dataset, original) in datasets.items():
        permuted = original is not None
        target = dataset.data.target
        suited = models_for(target, study.classifiers)
        models = {model_keys[label]: each.model for label, each in suited.items()}
        algorithms: dict[str, tuple[str, Algorithm]] = {}
        for label, entry in algorithms_for(dataset.data, study.algorithms).items():
            algorithms.setdefault(keys[label], (label, entry.algorithm))
        own_positions = list(positions[data_key].values())
        # Without preprocessing, a query measures effects on the data that the archive holds.
        needs_effects = bool(dataset.trial_data.steps) and target.has_effects and not permuted
        for index, (algorithm_key, (label, algorithm)) in enumerate(algorithms.items()):
            block = Block(
                data_key=data_key,
                algorithm_key=algorithm_key,
                data=dataset.trial_data,
                algorithm=algorithm,
                label=label,
                reference=own_positions[0],
                positions=own_positions,
                sizes=dataset.sizes,
                models=models,
                keep_rankings=study.keep_permuted_rankings if permuted else study.keep_rankings,
                timeout=study.timeout,
                original=original,
                measures_effects=needs_effects and index == 0,
            )
            blocks.append(block)
    return blocks


def _positions(label: str, dataset: StudyDataset) -> Iterator[SplitPosition]:
    yield SplitPosition(label, None, None, dataset.reference)
    for repeat, folds in enumerate(dataset.splits):
        for fold, split in enumerate(folds):
            yield SplitPosition(label, repeat, fold, split)


def _data_of(study: Study) -> Iterator[tuple[str, str, StudyDataset, Original | None]]:
    """(key, label, dataset, what it is a permutation of). The true labels come first."""
    keys = {label: digest(dataset.content) for label, dataset in study.datasets.items()}
    for label, dataset in study.datasets.items():
        yield keys[label], label, dataset, None
    for label, permuted in study.permuted.items():
        original = Original(keys[label], study.datasets[label].trial_data)
        for number, dataset in enumerate(permuted):
            key = permuted_key(keys[label], study.seed, number, study.keep_permuted_rankings)
            yield key, label, dataset, original


def remaining_trials(block: Block, stored: Records) -> Iterator[Trial]:
    """The trials of a block that the stored records do not complete."""
    if block.measures_effects and stored.effects(block.reference.split.key) is None:
        yield Trial(block, block.reference, [], [], measures_effects=True)
    # Most trials have nothing stored. They share these lists, which are then sent once a task.
    all_cells = _remaining_cells(block, block.reference.split, Records((), nested=True))
    all_depths = _depths(all_cells)
    for position in block.positions:
        if position.split.key in stored.finished:
            continue
        cells, depths = all_cells, all_depths
        if stored.has_selections(position.split.key):
            cells = _remaining_cells(block, position.split, stored)
            depths = _depths(cells)
        if position.repeat is None:
            cells = []  # the reference has no test rows to score
        if depths or cells:
            yield Trial(block, position, depths, cells)


def _depths(cells: list[Cell]) -> list[int]:
    return sorted({cell.selection for cell in cells if isinstance(cell.selection, int)})


def _remaining_cells(block: Block, split: Split, stored: Records) -> list[Cell]:
    cells = []
    for k in block.sizes:
        selection = stored.selection(split.key, k)
        if selection is None:
            depth = block.sizes[-1] if block.algorithm.nested else k
            cells.append(Cell(k, depth, block.models))
        elif not selection.error:
            scores = stored.scores(selection, k, block.models)
            unscored = [key for key, score in zip(block.models, scores, strict=True) if not score]
            if unscored:
                cells.append(Cell(k, selection, {key: block.models[key] for key in unscored}))
    return cells


def stored_failures(block: Block, stored: Records) -> Iterator[str]:
    """The reason for each trial of the block that failed."""
    if not stored.any_failed:
        return
    for position in block.positions:
        reason = _first_failure(block, position.split, stored)
        if reason:
            yield ON_PERMUTED_LABELS + reason if block.permuted else reason


def _first_failure(block: Block, split: Split, stored: Records) -> str:
    for k in block.sizes:
        selection = stored.selection(split.key, k)
        if selection is None:
            continue
        for record in [selection, *stored.scores(selection, k, block.models)]:
            if record and record.error:
                return record.error
    return ""
