"""Finding damage, and repairing what can be derived again."""

import json
from os import PathLike
from typing import Any

import numpy as np
import zarr

from fsdask.archive.log import entries
from fsdask.archive.log.appender import Journal
from fsdask.archive.log.state import Ledger
from fsdask.archive.parts import Part, data_owner, effects_owner, permutations_owner, splits_owner
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.published.root import open_whole, read_root
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER, Metadata
from fsdask.archive.storage.folder import Storage
from fsdask.archive.storage.locations import open_storage


def verify(archive: str | PathLike[str], *, repair: bool = False) -> list[str]:
    """Check every part against its checksum, and results.zarr against the parts.

    Return a line for each fault found. With `repair`, results.zarr is then rebuilt, and the cells
    of damaged parts become pending. A damaged log cannot be repaired, and is an `ArchiveError`.
    """
    storage = open_storage(archive)
    entries.require(storage)
    ledger = open_whole(storage)
    for owner in ledger.owners():
        for _ in ledger.contents(owner):
            pass
    faults = [describe_damage(ledger, part) for part in ledger.damaged.values()]
    faults += _faults_of_results(ledger, compare=not faults)
    if repair and (faults or ledger.found):
        journal = Journal(ledger)
        journal.begin({"repaired": faults[:100]}, {}, [])
        journal.note_damage()
        storage.remove(RESULTS_FOLDER)
        Publisher(storage).finish(journal)
    return faults + [
        f"the data or splits of {label!r} are not stored. Run its study again."
        for label, dataset in ledger.bindings["dataset"].items()
        if dataset.key and not ledger.has_inputs(dataset)
    ]


def describe_damage(ledger: Ledger, part: Part) -> str:
    state = "missing" if ledger.storage.read(part.path) is None else "damaged"
    content = "results that no label stands for"
    for dataset in ledger.bindings["dataset"].values():
        data_key = dataset.about["data_key"]
        inputs = data_owner(data_key), splits_owner(dataset.key), permutations_owner(dataset.key)
        if part.owner in (*inputs, effects_owner(data_key)):
            content = f"the {part.owner.partition('/')[0]} of {dataset.label!r}"
        for number in (None, *range(ledger.n_permutations(dataset))):
            by_algorithm = ledger.result_owners(dataset, number)
            for algorithm, owners in zip(ledger.bindings["algorithm"], by_algorithm, strict=True):
                if part.owner in owners:
                    content = f"results of {algorithm!r} on {dataset.label!r}"
                    content += "" if number is None else f", permutation {number}"
    return f"{part.path} is {state}; it held {content}."


def _faults_of_results(ledger: Ledger, compare: bool) -> list[str]:
    if (root := read_root(ledger.storage)) is None:
        return [f"{RESULTS_FOLDER} is missing, or its root is damaged."]
    checker = _Checker(ledger.storage)
    if compare and root["attributes"]["log_entries"] >= ledger.content_length:
        checker.publish()
    ledger.refresh()  # a run may be writing
    if root["attributes"]["log_entries"] < ledger.content_length:
        return [f"{RESULTS_FOLDER} lags behind the log, as it does while a run is writing."]
    return [f"{RESULTS_FOLDER}/{path} does not match the parts." for path in checker.different]


class _Checker(Publisher):
    """Goes through publishing everything, but compares where a publisher would write."""

    def __init__(self, storage: Storage) -> None:
        super().__init__(storage, storage.zarr_store(RESULTS_FOLDER, read_only=True))
        self.different: dict[str, None] = {}

    def _set(self, array: "zarr.Array[Any]", region: tuple[slice, ...], values: Any) -> None:
        try:
            same = np.array_equal(array[region], values, equal_nan=values.dtype.kind == "f")
        except (RuntimeError, ValueError):
            same = False
        if not same:
            self.different[array.path] = None

    def _write_document(self, path: str, metadata: Metadata) -> None:
        name = f"{path}/zarr.json".lstrip("/")
        try:
            same = json.loads(self._storage.read(f"{RESULTS_FOLDER}/{name}") or b"") == metadata
        except ValueError:
            same = False
        if not same:
            self.different[name] = None
