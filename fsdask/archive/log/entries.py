"""Reading and creating the numbered files of the log.

An entry is created once and never changed. If two writers try to create the same number, only one
succeeds, so writers need no lock.
"""

import json
from collections.abc import Iterator
from typing import Any

from fsdask.archive.storage.folder import Storage
from fsdask.errors import ArchiveError
from fsdask.seeds import digest

FORMAT_VERSION = 1

Entry = dict[str, Any]


def _name(number: int) -> str:
    return f"log/{number:08d}.json"


def exists(storage: Storage) -> bool:
    """True for an archive, and False for an empty or absent folder. Anything else is refused."""
    # Another run may be starting the archive right now. So the folder is listed before the first
    # entry is read, and that entry is read once more before the folder is refused.
    names = storage.names()
    if storage.read(_name(0)) is not None:
        return True
    if set(names) <= {"log"} and not storage.names("log"):
        return False
    if storage.read(_name(0)) is not None:
        return True
    raise ArchiveError(
        f"{storage.location} is not an fsdask archive: it has no {_name(0)}. "
        "Name an archive, or for a new one a folder that is empty or does not exist."
    )


def require(storage: Storage) -> None:
    """Refuse a location that holds no archive."""
    if not exists(storage):
        raise ArchiveError(
            f"there is no archive at {storage.location}. Check the path, or make one with "
            "'fsdask run STUDY --archive PATH'."
        )


def read_from(storage: Storage, number: int) -> Iterator[Entry]:
    """The entries from a number on. They are read in growing batches, since S3 answers slowly."""
    batch = 1
    while True:
        for content in storage.read_many([_name(each) for each in range(number, number + batch)]):
            if content is None:
                return
            yield _decode(storage, number, content)
            number += 1
        batch = min(2 * batch, 64)


def check_creation_is_exclusive(storage: Storage) -> None:
    """Refuse an object store that lets a create-only write overwrite a file."""
    first = storage.read(_name(0))
    if first is not None and storage.create(_name(0), first):
        raise ArchiveError(
            f"{storage.location} ignores conditional writes (If-None-Match), which keep an "
            "archive consistent. Use a store that honours them, or a folder."
        )


def check_no_gap(storage: Storage, length: int) -> None:
    """Refuse a log that goes on after a missing entry, since a new entry would fill the gap."""
    beyond = [name for name in storage.names("log") if f"log/{name}" > _name(length)]
    if any(name[:8].isdigit() for name in beyond) and storage.read(_name(length)) is None:
        raise ArchiveError(
            f"{storage.location}: {_name(length)} is missing. Restore that file from a copy."
        )


def create(storage: Storage, number: int, entry: Entry) -> bool:
    """Write an entry. Return False if another writer took the number first."""
    envelope = {"format": FORMAT_VERSION, "checksum": digest(entry), "entry": entry}
    return storage.create(_name(number), json.dumps(envelope).encode())


def check_format(storage: Storage, version: int) -> None:
    if version > FORMAT_VERSION:
        raise ArchiveError(
            f"{storage.location} has archive format {version}, and this fsdask reads up to "
            f"{FORMAT_VERSION}. Upgrade fsdask."
        )


def _decode(storage: Storage, number: int, content: bytes) -> Entry:
    try:
        envelope = json.loads(content)
        check_format(storage, envelope["format"])
        if digest(envelope["entry"]) == envelope["checksum"]:
            return envelope["entry"]
    except (ValueError, KeyError, TypeError):
        pass
    raise ArchiveError(
        f"{storage.location}: {_name(number)} is damaged. Restore that file from a copy."
    )
