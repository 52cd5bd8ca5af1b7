"""The `Storage` interface to an archive's files, and its implementation on a file system."""

import os
import shutil
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from zarr.abc.store import Store
from zarr.storage import LocalStore

from fsdask.errors import ArchiveError


class Storage(Protocol):
    """An archive's files, by relative name. A new file appears whole or not at all.

    Trouble with the medium, such as a full disk or a lost connection, raises an OSError.
    """

    location: str  # as the user gave it, for messages

    def read(self, name: str) -> bytes | None:
        """A file's content, or None if there is no such file."""

    def read_many(self, names: Sequence[str]) -> Iterable[bytes | None]:
        """Like `read`, for several files in order."""

    def create(self, name: str, content: bytes) -> bool:
        """Write a file durably, unless it exists already. Return whether it was written."""

    def names(self, folder: str = "") -> list[str]:
        """The sorted names of the files and folders directly in a folder, except hidden ones."""

    def remove(self, folder: str) -> None:
        """Delete a folder and everything in it, if it exists."""

    def zarr_store(self, folder: str, read_only: bool = False) -> Store:
        """A Zarr store whose root is the folder."""


class Folder:
    """An archive on a file system."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self.location = str(path)

    def read(self, name: str) -> bytes | None:
        try:
            return (self._path / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def read_many(self, names: Sequence[str]) -> Iterable[bytes | None]:
        return map(self.read, names)

    def create(self, name: str, content: bytes) -> bool:
        path = self._path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary = path.with_name(f".{uuid.uuid4().hex}")
        try:
            with temporary.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            os.link(temporary, path)  # unlike a rename, this fails if the name is taken
        except FileExistsError:
            return False
        finally:
            temporary.unlink(missing_ok=True)
        if os.name == "posix":  # the new name must outlast a power cut too
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        return True

    def names(self, folder: str = "") -> list[str]:
        path = self._path / folder
        for each in (path, *path.parents):
            if each.is_file():
                raise ArchiveError(f"{each} is a file, not an fsdask archive or a folder for one.")
        found = os.listdir(path) if path.is_dir() else []
        return sorted(name for name in found if not name.startswith("."))

    def remove(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._path / folder)

    def zarr_store(self, folder: str, read_only: bool = False) -> Store:
        return LocalStore(self._path / folder, read_only=read_only)
