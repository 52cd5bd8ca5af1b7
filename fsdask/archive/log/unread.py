"""Fetching what a reader has not read of the log, while writers may be extending and pruning it."""

from dataclasses import dataclass, field
from typing import Any

from fsdask.archive.log import entries
from fsdask.archive.log.entries import Listing, Logged
from fsdask.archive.storage.folder import Storage
from fsdask.errors import ArchiveError

_ENTRIES_WORTH_A_CHECKPOINT = 48  # for a reader that has read the start of the log already


@dataclass
class Unread:
    length: int  # of the log, up to the end of `entries`
    summary: dict[str, Any] | None = None  # a checkpoint, to take the place of what was read
    entries: list[Logged] = field(default_factory=list)  # those that follow
    listing: Listing = field(default_factory=lambda: Listing([], []))


def fetch_unread(storage: Storage, length: int) -> Unread:
    """What follows the first `length` entries."""
    listing = entries.list_files(storage)
    while listing.length > length:
        start, summary = _starting_point(storage, listing, length)
        names = [entries.entry_name(number) for number in range(start, listing.length)]
        contents = list(storage.read_many(names))
        before, listing = listing, entries.list_files(storage)
        if listing.kept_from > start and listing.checkpoints != before.checkpoints:
            continue  # pruned while they were being read
        if listing.kept_from > start or (start < before.newest_checkpoint and None in contents):
            raise _unreadable(storage, entries.checkpoint_name(before.newest_checkpoint), "damaged")
        if entries.FIRST_ENTRY_WHEN_PRUNED in contents[:1]:
            raise _unreadable(storage, "log/*.checkpoint.gz", "missing")
        unread = Unread(before.length, summary, [], listing)
        for name, content in zip(names, contents, strict=True):
            logged = entries.decode(storage, content)
            if logged is None:
                raise _unreadable(storage, name, "missing" if content is None else "damaged")
            unread.entries.append(logged)
        return unread
    return Unread(length, listing=listing)


def _starting_point(
    storage: Storage, listing: Listing, length: int
) -> tuple[int, dict[str, Any] | None]:
    """The number of the first entry to read, and the checkpoint before it if one is needed."""
    is_close = listing.newest_checkpoint - length < _ENTRIES_WORTH_A_CHECKPOINT
    is_listed = set(range(length, listing.newest_checkpoint)) <= set(listing.entries)
    if length and length >= listing.kept_from and is_close and is_listed:
        return length, None
    for start in reversed(listing.checkpoints[-2:]):
        summary = entries.read_checkpoint(storage, start) if start > length else None
        if summary is not None:
            return start, summary
    return length, None


def _unreadable(storage: Storage, name: str, state: str) -> ArchiveError:
    return ArchiveError(f"{storage.location}: {name} is {state}. Restore that file from a copy.")
