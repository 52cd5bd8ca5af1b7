"""The root of results.zarr, which says how much of the log it covers."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from fsdask.archive.log.state import LogState
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER, Metadata
from fsdask.archive.storage.folder import Storage
from fsdask.errors import ArchiveError


@contextmanager
def damage_explained(storage: Storage) -> Iterator[None]:
    """For blocks that decode chunks. Zstandard reports a bad one as a RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        raise ArchiveError(
            f"{RESULTS_FOLDER} cannot be read ({error}). {repair_advice(storage)}"
        ) from error


def repair_advice(storage: Storage) -> str:
    return f"Rebuild it with: fsdask verify {shlex.quote(storage.location)} --repair"


def read_root(storage: Storage) -> Metadata | None:
    """The root's document, or None if it is missing or damaged."""
    try:
        root = json.loads(storage.read(f"{RESULTS_FOLDER}/zarr.json") or b"")
    except ValueError:
        return None
    return root if "log_entries" in root.get("attributes", ()) else None


def open_whole(storage: Storage) -> LogState:
    """The ledger, for writing. A log that has lost its last entries is refused."""
    root = read_root(storage)  # first, since the log only grows
    log = LogState.open(storage)
    if root and (covered := root["attributes"]["log_entries"]) > log.length:
        raise ArchiveError(
            f"{storage.location}: the log has {log.length} entries, but once had {covered}. "
            f"Restore them from a copy, or delete {RESULTS_FOLDER} to go on without their results."
        )
    return log
