"""Writing a run to an archive: first its study, data and splits, then its results in batches."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

from fsdask.archive import parts, rerun_inputs
from fsdask.archive.data_parts import encode_data
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.entries import Entry
from fsdask.archive.log.label_bindings import (
    Labels,
    check_replaceable,
    dataset_definition,
    new_bindings,
)
from fsdask.archive.log.library_versions import Versions, versions_used
from fsdask.archive.log.summary import DataWarnings
from fsdask.archive.outdated_results import outdated_results
from fsdask.archive.parts import NewPart, PermutedSplitRecord, SplitRecord, new_part
from fsdask.archive.published.records_to_arrays import REFERENCE, Splits
from fsdask.archive.published.root import open_whole
from fsdask.archive.storage.folder import Storage
from fsdask.plan import WHOLE, Shard
from fsdask.record_columns import Columns, concatenate
from fsdask.seeds import digest
from fsdask.study import Study
from fsdask.study.datasets import StudyDataset

_REMEDY = "Give it a new label, or recompute it with --replace {label}."


class Writer:
    """Creating one checks that the study fits the archive. Nothing is written until `begin`."""

    def __init__(
        self, storage: Storage, study: Study, replace: Iterable[str] = (), shard: Shard = WHOLE
    ) -> None:
        self._log = open_whole(storage)
        self._study = study
        self._shard = shard
        self._labels = Labels.of(study)
        self._replace = set(replace)
        check_replaceable(self._labels.bindings, self._replace)
        self._news()
        self.appender = LogAppender(self._log, shard.count)

    def _news(self) -> Entry:
        return self._labels.news_for(self._log, _REMEDY, self._replace)

    def versions_used(self) -> Versions:
        """The versions of the libraries that computed the stored results."""
        return versions_used(self._log.runs.values())

    def notices(self) -> list[str]:
        """Warnings about the stored results that the study would keep."""
        return list(outdated_results(self._log, self._study))

    def stored_data_warnings(self) -> DataWarnings:
        """For each dataset of the study that an earlier run inspected, as it now is."""
        log = self._log
        stored = {}
        for binding in self._labels.bindings["dataset"]:
            label = binding["label"]
            if label in log.data_warnings and log.bindings["dataset"][label].key == binding["key"]:
                stored[label] = log.data_warnings[label]
        return stored

    def has_news(self) -> bool:
        """Whether `begin` would tell the archive anything. Ask once the results have been read."""
        log = self._log
        return bool(self._news() or next(self._missing_inputs(), None) or log.damaged or log.found)

    def begin(
        self, cells_to_compute: int = 0, data_warnings: DataWarnings | None = None
    ) -> list[str]:
        """Bind the study's labels, note its cells as planned, and store its data and splits.

        Return the files in which parts were found damaged. Those parts are now given up.
        """
        about = rerun_inputs.about(self._study) | {"cells_to_compute": cells_to_compute}
        is_shard = self._shard != WHOLE
        if is_shard:
            about["shard"] = [self._shard.index, self._shard.count]
        # The warnings are stored with other news, but are no reason to write by themselves.
        labels = dataclasses.replace(self._labels, data_warnings=data_warnings or {})
        news = partial(labels.news_for, self._log, _REMEDY, self._replace)
        self.appender.begin(about, news, publishes=not is_shard)
        self.appender.store(chain(self._missing_inputs(), self._missing_attachments()))
        damaged = list(dict.fromkeys(part.path for part in self._log.damaged.values()))
        self.appender.note_damage()
        return damaged

    def has_replaced_labels(self) -> bool:
        """Whether `begin` gave a label a new meaning."""
        return bool(self._log.activity[self.appender.run].replaced)

    def check_labels(self) -> None:
        """Refuse if another run has replaced one of the study's labels since `begin`."""
        self._log.refresh()
        new_bindings(
            self._log, self._labels.bindings, "Another run replaced it while this one ran."
        )

    def store(self, results: Mapping[tuple[str, str], list[Columns | NewPart]]) -> None:
        """Make records durable. They are given by the key of their block."""
        finished = []
        by_owner = defaultdict(list)
        for block_key, pieces in results.items():
            for piece in pieces:
                if isinstance(piece, NewPart):
                    finished.append(piece)
                    continue
                for owner, columns in parts.by_owner(piece, *block_key):
                    by_owner[owner].append(columns)
        joined = (parts.results_part(owner, concatenate(own)) for owner, own in by_owner.items())
        self.appender.store(chain(finished, joined))

    def _missing_inputs(self) -> Iterator[NewPart]:
        return chain(self._missing_data(), self._missing_splits())

    def _missing_data(self) -> Iterator[NewPart]:
        by_key = {digest(each.content): each.data for each in self._study.datasets.values()}
        for key, data in by_key.items():
            owner = parts.data_owner(key)
            if next(self._log.contents(owner), None) is None:
                yield new_part(owner, *encode_data(data))

    def _missing_attachments(self) -> Iterator[NewPart]:
        for owner, arrays in rerun_inputs.attachments(self._study):
            if next(self._log.contents(owner), None) is None:
                yield new_part(owner, arrays, {})

    def _missing_splits(self) -> Iterator[NewPart]:
        for label, dataset in self._study.datasets.items():
            key = digest(dataset_definition(dataset))
            new = [SplitRecord(**each) for each in _unstored(dataset, self._log.splits(key))]
            if new:
                yield new_part(parts.splits_owner(key), *parts.encode_splits(new))
            new = list(self._missing_permuted_splits(label, key))
            if new:
                yield new_part(parts.permutations_owner(key), *parts.encode_splits(new))

    def _missing_permuted_splits(self, label: str, key: str) -> Iterator[SplitRecord]:
        stored = self._log.permuted_splits(key)
        for number, permuted in enumerate(self._study.permuted[label]):
            for fields in _unstored(permuted, stored[number]):
                is_reference = fields["repeat"] < 0
                outcomes = permuted.data.target.row_arrays if is_reference else {}
                yield PermutedSplitRecord(**fields, permutation=number, **outcomes)


def _unstored(dataset: StudyDataset, stored: Splits) -> Iterator[dict[str, Any]]:
    """The fields of each of a dataset's splits that is not stored."""
    drawn = {REFERENCE: dataset.reference} | {
        (repeat, fold): split
        for repeat, folds in enumerate(dataset.splits)
        for fold, split in enumerate(folds)
    }
    for (repeat, fold), split in drawn.items():
        if (repeat, fold) not in stored:
            fields = {name: getattr(split, name) for name in ("key", "seed", "train", "test")}
            yield fields | {"repeat": repeat, "fold": fold}
