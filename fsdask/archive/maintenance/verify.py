"""`fsdask.verify`: finding damaged files in an archive, and rebuilding results.zarr."""

import json
from os import PathLike
from typing import Any

import numpy as np
import zarr

from fsdask.archive.log import entries
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.state import LogState
from fsdask.archive.parts import Part, data_owner, effects_owner, permutations_owner, splits_owner
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.published.root import open_whole, read_root
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER, Metadata
from fsdask.archive.storage.folder import Storage
from fsdask.archive.storage.locations import open_storage


def verify(archive: str | PathLike[str], *, repair: bool = False) -> list[str]:
    """Check an archive for damage.

    Every stored part is checked against its checksum, and results.zarr against the parts.

    Parameters
    ----------
    archive : str or path
        The archive's folder, or "s3://BUCKET/PREFIX".
    repair : bool, default False
        If there is a fault, rebuild results.zarr from the parts that are intact. The cells of
        damaged parts become pending, so running the study again recomputes them.

    Returns
    -------
    list of str
        A sentence for each fault that was found. The list is empty if the archive is intact.

    Raises
    ------
    ArchiveError
        If the archive's log is damaged, which cannot be repaired.

    Examples
    --------
    >>> import fsdask
    >>> fsdask.verify("wine-results")
    []
    """
    storage = open_storage(archive)
    entries.require(storage)
    log = open_whole(storage)
    for owner in log.owners():
        for _ in log.contents(owner):  # reading the parts fills in log.damaged and log.found
            pass
    faults = [describe_damage(log, part) for part in log.damaged.values()]
    faults += _faults_of_results(log, compare=not faults)
    if repair and (faults or log.found):
        appender = LogAppender(log)
        appender.begin({"repaired": faults[:100]}, {}, [])
        appender.note_damage()
        storage.remove(RESULTS_FOLDER)
        Publisher(storage).finish(appender)
    return faults + [
        f"the data or splits of {label!r} are not stored. Run its study again."
        for label, dataset in log.bindings["dataset"].items()
        if dataset.key and not log.has_inputs(dataset)
    ]


def describe_damage(log: LogState, part: Part) -> str:
    """A sentence that names a missing or damaged part, and says what it held."""
    state = "missing" if log.storage.read(part.path) is None else "damaged"
    content = "results that no label stands for"
    for dataset in log.bindings["dataset"].values():
        data_key = dataset.about["data_key"]
        inputs = data_owner(data_key), splits_owner(dataset.key), permutations_owner(dataset.key)
        if part.owner in (*inputs, effects_owner(data_key)):
            content = f"the {part.owner.partition('/')[0]} of {dataset.label!r}"
        for number in (None, *range(log.n_permutations(dataset))):
            by_algorithm = log.result_owners(dataset, number)
            for algorithm, owners in zip(log.bindings["algorithm"], by_algorithm, strict=True):
                if part.owner in owners:
                    content = f"results of {algorithm!r} on {dataset.label!r}"
                    if number is not None:
                        content += f", permutation {number}"
    return f"{part.path} is {state}; it held {content}."


def _faults_of_results(log: LogState, compare: bool) -> list[str]:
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
