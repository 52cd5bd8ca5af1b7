"""Reading the root document of results.zarr, which says how many log entries it covers."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from fsdask.archive.log.state import LogState
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER, Metadata
from fsdask.archive.storage.folder import Storage
from fsdask.errors import ArchiveError

# Attributes of the root by which one publisher tells the next how things stood.
LOST_PARTS = "lost_parts"  # the names of those that the log had given up
HAS_STRAYS = "has_strays"  # it stands until the files that are no longer used have been deleted


@contextmanager
def damage_explained(storage: Storage) -> Iterator[None]:
    """Turn the RuntimeError that Zstandard raises for a bad chunk into advice on repair."""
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


def is_published(log: LogState) -> bool:
    """Whether results.zarr shows all that this log has read, in its format. One request."""
    root = read_root(log.storage)
    return root is not None and shows_all_of(root, log)


def shows_all_of(root: Metadata, log: LogState) -> bool:
    attributes = root["attributes"]
    return (
        attributes["log_entries"] >= log.content_length
        and log.began_as(attributes["log_entries"], attributes["log_checksum"])
        and attributes["format_version"] == log.format
        and attributes.get("minimal", False) == log.is_minimal
        and HAS_STRAYS not in attributes
    )


def open_whole(storage: Storage) -> LogState:
    """Read the log in order to write to it. A log that has lost its last entries is refused."""
    root = read_root(storage)  # before the log, or a run that is writing could put it ahead
    log = LogState.open(storage)
    covered = root["attributes"]["log_entries"] if root else 0
    if covered > log.length:
        raise ArchiveError(
            f"{storage.location}: the log has {log.length} entries, but once had {covered}. "
            f"Restore them from a copy, or delete {RESULTS_FOLDER} to go on without their results."
        )
    return log
