"""Files of an archive, by name. Each write appears whole or not at all."""

import os
import shutil
import uuid
from os import PathLike
from pathlib import Path

from zarr.abc.store import Store
from zarr.storage import LocalStore

from fsdask.errors import ArchiveError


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

    def create(self, name: str, content: bytes) -> bool:
        """Write a file for good, unless the name is taken. Return whether it was written."""
        path = self._path / name
        temporary = self._temporary(path)
        try:
            with temporary.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            os.link(temporary, path)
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

    def replace(self, name: str, content: bytes) -> None:
        path = self._path / name
        temporary = self._temporary(path)
        try:
            temporary.write_bytes(content)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)

    def names(self, folder: str = "") -> list[str]:
        """What lies directly in a folder, hidden files aside."""
        path = self._path / folder
        if path.is_file():
            return [path.name]
        found = os.listdir(path) if path.is_dir() else []
        return sorted(name for name in found if not name.startswith("."))

    def remove(self, folder: str) -> None:
        shutil.rmtree(self._path / folder, ignore_errors=True)

    def zarr_store(self, folder: str, read_only: bool = False) -> Store:
        return LocalStore(self._path / folder, read_only=read_only)

    @staticmethod
    def _temporary(path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.with_name(f".{uuid.uuid4().hex}")


Storage = Folder


def open_storage(location: str | PathLike[str]) -> Storage:
    if not isinstance(location, str | PathLike) or location == "":
        raise ArchiveError(f"the archive is given as {location!r}. Give the path of a folder.")
    if "://" in str(location):
        raise ArchiveError(f"{location} is a URL, and an archive is a folder. Give a path.")
    return Folder(Path(location).expanduser())
