"""Comparing results.zarr with what publishing would write."""

import json
from typing import Any

import numpy as np
import zarr

from fsdask.archive.log.state import LogState
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.published.root import read_root
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER, Metadata
from fsdask.archive.storage.folder import Storage


def faults_of_results(log: LogState, compare: bool) -> list[str]:
    """What is wrong with results.zarr. Its values are checked only with `compare`."""
    root = read_root(log.storage)
    if root is None:
        return [f"{RESULTS_FOLDER} is missing, or its root is damaged."]
    checker = _Checker(log.storage)
    if compare and root["attributes"]["log_entries"] >= log.content_length:
        checker.publish()
    log.refresh()  # a run may be writing
    if root["attributes"]["log_entries"] < log.content_length:
        return [f"{RESULTS_FOLDER} lags behind the log, as it does while a run is writing."]
    return [f"{RESULTS_FOLDER}/{path} does not match the parts." for path in checker.different]


class _Checker(Publisher):
    """A publisher that writes nothing, but compares what it would write with what is stored."""

    def __init__(self, storage: Storage) -> None:
        super().__init__(storage, storage.zarr_store(RESULTS_FOLDER, read_only=True))
        self.different: dict[str, None] = {}  # an ordered set of the paths that do not match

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
