"""The files of the log: numbered entries, and checkpoints that sum up all entries before them.

An entry is created once and never changed. If two writers try to create the same number, only one
succeeds, so writers need no lock.

The two newest checkpoints are kept, with the entries since the older of them. So the newest can be
lost without harm. Earlier files are pruned.
"""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from fsdask.archive.storage.folder import Storage
from fsdask.errors import ArchiveError
from fsdask.seeds import digest

FORMAT_VERSION = 2

# Every release reads the first entry first. Once it is pruned, this tells an older one to upgrade.
FIRST_ENTRY_WHEN_PRUNED = json.dumps({"format": FORMAT_VERSION}).encode()

Entry = dict[str, Any]


class Logged(NamedTuple):
    format: int
    entry: Entry


@dataclass(frozen=True)
class Listing:
    """The numbers of the log's files, in order. Checkpoint N sums up the entries before N."""

    entries: list[int]
    checkpoints: list[int]

    @property
    def length(self) -> int:
        return max(self.newest_checkpoint, self.entries[-1] + 1 if self.entries else 0)

    @property
    def newest_checkpoint(self) -> int:
        return max(self.checkpoints, default=0)

    @property
    def kept_from(self) -> int:
        """Entries before this may have been pruned, and a late writer may have reused a number."""
        return self.checkpoints[-2] if len(self.checkpoints) > 1 else 0


def entry_name(number: int) -> str:
    return f"log/{number:08d}.json"


def checkpoint_name(length: int) -> str:
    return f"log/{length:08d}.checkpoint.gz"


def list_files(storage: Storage) -> Listing:
    names = storage.names("log")

    def numbers(ending: str) -> list[int]:
        matches = (re.fullmatch(rf"([0-9]{{8,}})\.{ending}", name) for name in names)
        return sorted(int(match[1]) for match in matches if match)

    return Listing(numbers("json"), numbers(r"checkpoint\.gz"))


def exists(storage: Storage) -> bool:
    """True for an archive, and False for an empty or absent folder. Anything else is refused."""
    if list_files(storage).length:
        return True
    if set(storage.names()) <= {"log"} and not storage.names("log"):
        return False
    if list_files(storage).length:  # another run has just started the archive
        return True
    raise ArchiveError(
        f"{storage.location} is not an fsdask archive: it has no {entry_name(0)}. "
        "Name an archive, or for a new one a folder that is empty or does not exist."
    )


def require(storage: Storage) -> None:
    """Refuse a location that holds no archive."""
    if not exists(storage):
        raise ArchiveError(
            f"there is no archive at {storage.location}. Check the path, or make one with "
            "'fsdask run STUDY --archive PATH'."
        )


def check_creation_is_exclusive(storage: Storage) -> None:
    """Refuse an object store that lets a create-only write overwrite a file."""
    first = storage.read(entry_name(0))
    if first is not None and storage.create(entry_name(0), first):
        raise ArchiveError(
            f"{storage.location} ignores conditional writes (If-None-Match), which keep an "
            "archive consistent. Use a store that honours them, or a folder."
        )


def check_format(storage: Storage, version: int) -> None:
    if version > FORMAT_VERSION:
        raise ArchiveError(
            f"{storage.location} has archive format {version}, and this fsdask reads up to "
            f"{FORMAT_VERSION}. Upgrade fsdask."
        )


def create(storage: Storage, number: int, entry: Entry) -> bool:
    """Write an entry. Return False if the number was taken."""
    envelope = {"format": FORMAT_VERSION, "checksum": digest(entry), "entry": entry}
    return storage.create(entry_name(number), json.dumps(envelope).encode())


def decode(storage: Storage, content: bytes | None) -> Logged | None:
    """The entry in a file, or None if the file is missing or damaged."""
    try:
        envelope = json.loads(content or b"")
        check_format(storage, envelope["format"])
        if digest(envelope["entry"]) == envelope["checksum"]:
            return Logged(envelope["format"], envelope["entry"])
    except (ValueError, KeyError, TypeError):
        pass
    return None


def read_checkpoint(storage: Storage, length: int) -> dict[str, Any] | None:
    """A checkpoint's summary, or None if it is missing or damaged. Gzip holds its checksum."""
    try:
        envelope = json.loads(gzip.decompress(storage.read(checkpoint_name(length)) or b""))
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError):
        return None
    check_format(storage, envelope["format"])
    return envelope["summary"]


def write_checkpoint(storage: Storage, length: int, summary: dict[str, Any]) -> None:
    """Write a checkpoint, and prune the files that it makes needless."""
    text = json.dumps({"format": FORMAT_VERSION, "summary": summary}, separators=(",", ":"))
    storage.put(checkpoint_name(length), gzip.compress(text.encode(), 1), durable=True)
    listing = list_files(storage)
    pruned = [number for number in listing.entries if 0 < number < listing.kept_from]
    if 1 in pruned:
        storage.put(entry_name(0), FIRST_ENTRY_WHEN_PRUNED, durable=True)
    storage.delete([*map(entry_name, pruned), *map(checkpoint_name, listing.checkpoints[:-2])])


def damaged_files(storage: Storage) -> Iterator[str]:
    """The names of the files that are kept, and cannot be read."""
    listing = list_files(storage)
    numbers = range(listing.kept_from, listing.length)
    contents = storage.read_many([entry_name(number) for number in numbers])
    bad = {
        entry_name(number): number
        for number, content in zip(numbers, contents, strict=True)
        if decode(storage, content) is None
    }
    for length in listing.checkpoints[-2:]:
        if read_checkpoint(storage, length) is None:
            bad[checkpoint_name(length)] = length
    kept_from = list_files(storage).kept_from  # a run may have pruned some meanwhile
    return (name for name, number in bad.items() if number >= kept_from)
