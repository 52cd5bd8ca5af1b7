"""Opening an existing archive in order to look after it."""

from os import PathLike

from fsdask.archive.log import entries
from fsdask.archive.log.state import LogState
from fsdask.archive.published.root import open_whole
from fsdask.archive.storage.locations import open_storage


def open_to_change(archive: str | PathLike[str]) -> LogState:
    storage = open_storage(archive)
    entries.require(storage)
    return open_whole(storage)
