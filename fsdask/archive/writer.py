"""One run's writing: its study, then its results in batches."""

import platform
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from fsdask.archive import log, parts
from fsdask.archive.bindings import bindings_of, dataset_definition, new_bindings, plan_of
from fsdask.archive.ledger import Ledger
from fsdask.archive.parts import Part, SplitRecord
from fsdask.archive.storage import Storage
from fsdask.plan import Block
from fsdask.records import Record, Records
from fsdask.seeds import digest
from fsdask.study import Study
from fsdask.study.sources import StudyDataset

_NUMERICAL_LIBRARIES = ("fsdask", "numpy", "scipy", "scikit-learn", "numba")
_OTHER_LIBRARIES = ("dask", "distributed", "xarray", "zarr")
_NOT_NEEDED_TO_PLAN = ("ranking", "weights", "group_members", "predictions", "scores")


class Writer:
    """Making one writes nothing, and refuses a study that does not fit the archive."""

    def __init__(self, storage: Storage, study: Study) -> None:
        self.ledger = Ledger(storage)
        if log.exists(storage):
            self.ledger.refresh()
            log.check_no_gap(storage, self.ledger.length)
        self._study = study
        self._run = uuid.uuid4().hex
        self._bindings = bindings_of(study)
        self._waiting: defaultdict[str, list[Record]] = defaultdict(list)
        new_bindings(self.ledger, self._bindings)

    def stored(self, block: Block) -> Records:
        nested = block.algorithm.nested
        return self.ledger.records(block.data_key, block.algorithm_key, nested, _NOT_NEEDED_TO_PLAN)

    def changed_libraries(self) -> list[str]:
        """How the numerical libraries differ from those of the archive's latest run."""
        latest = next(reversed(self.ledger.runs.values()), {}).get("versions", {})
        return [
            f"{name} {latest[name]} then, {version(name)} now"
            for name in _NUMERICAL_LIBRARIES
            if latest.get(name, version(name)) != version(name)
        ]

    def begin(self) -> None:
        """Bind the study's labels, note its cells as planned, and store its data and splits."""
        versions = {name: version(name) for name in _NUMERICAL_LIBRARIES + _OTHER_LIBRARIES}
        about = {
            "study": self._study.description,
            "versions": versions | {"python": platform.python_version()},
        }
        plans = [plan_of(self._study)]
        # Another run may bind the same labels first, so they are checked again on each attempt.
        while not self._try_append(
            about=about, bindings=new_bindings(self.ledger, self._bindings), plans=plans
        ):
            pass
        written: dict[str, Part] = {}
        for dataset in self._study.datasets.values():
            self._store_inputs(dataset, written)
        self._list(written.values())

    def add(self, block: Block, records: Iterable[Record]) -> None:
        self._waiting[parts.results_owner(block.data_key, block.algorithm_key)].extend(records)

    def flush(self) -> None:
        """Make the records added so far durable."""
        self._list(
            self._write(owner, *parts.encode_results(records))
            for owner, records in self._waiting.items()
            if records
        )
        self._waiting.clear()

    def end(self, outcome: str) -> None:
        while not self._try_append(end=outcome):
            pass

    def _store_inputs(self, dataset: StudyDataset, written: dict[str, Part]) -> None:
        owner = parts.data_owner(digest(dataset.content))
        if owner not in written and next(self.ledger.read(owner), None) is None:
            written[owner] = self._write(owner, *parts.encode_data(dataset.data))

        key = digest(dataset_definition(dataset))
        owner = parts.splits_owner(key)
        drawn = {(-1, -1): dataset.reference} | {
            (repeat, fold): split
            for repeat, folds in enumerate(dataset.splits)
            for fold, split in enumerate(folds)
        }
        stored = self.ledger.splits(key)
        new = [
            SplitRecord(
                repeat=repeat, fold=fold, key=s.key, seed=s.seed, train=s.train, test=s.test
            )
            for (repeat, fold), s in drawn.items()
            if (repeat, fold) not in stored
        ]
        if new:  # two labels may share a definition and differ in their repeats
            written[f"{owner}/{len(drawn)}"] = self._write(owner, *parts.encode_splits(new))

    def _write(self, owner: str, arrays: parts.Arrays, extent: dict[str, int]) -> Part:
        return parts.write_part(self.ledger.storage, owner, arrays, extent)

    def _list(self, written: Iterable[Part]) -> None:
        listed = [asdict(part) for part in written]
        while listed and not self._try_append(parts=listed):
            pass

    def _try_append(self, **fields: Any) -> bool:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        return self.ledger.try_append({"run": self._run, "time": time, **fields})
