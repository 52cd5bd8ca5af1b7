"""The `Storage` interface to an archive's files, and its implementation on a file system."""

import errno
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from fsdask.errors import ArchiveError

if TYPE_CHECKING:
    from zarr.abc.store import Store

# How file systems, mostly those over a network, decline to sync a folder.
_REFUSALS = (
    errno.EACCES,
    errno.EBADF,
    errno.EINVAL,
    errno.ENOSYS,
    errno.ENOTSUP,
    errno.EOPNOTSUPP,
    errno.EPERM,
)


class Storage(Protocol):
    """An archive's files, by relative name. A new file appears whole or not at all.

    Trouble with the medium, such as a full disk or a lost connection, raises an OSError.
    Several threads may use one storage at once.
    """

    location: str  # as the user gave it, for messages

    def read(self, name: str) -> bytes | None:
        """A file's content, or None if there is no such file."""

    def read_many(self, names: Sequence[str]) -> Iterable[bytes | None]:
        """Like `read`, for several files in order."""

    def read_range(self, name: str, start: int, stop: int) -> bytes | None:
        """Like `read(name)[start:stop]`. It is cut short, or empty, if the file ends earlier."""

    def create(self, name: str, content: bytes) -> bool:
        """Write a small file durably, unless it exists already. Return whether it was written.

        If the answer to a write is lost, the next attempt finds the file, and this returns False.
        """

    def put(self, name: str, content: bytes, durable: bool = False) -> None:
        """Write a file of any size, or replace it. Only a durable one must outlast a power cut."""

    def delete(self, names: Sequence[str]) -> None:
        """Delete those of the files that exist."""

    def sizes(self, folder: str) -> dict[str, int]:
        """The bytes of each file under a folder, hidden ones too, by its name in the archive."""

    def wait_out_outages(self, say: Callable[[str], None] | None) -> None:
        """From now on, wait for a medium that stops answering, and `say` so. None ends that."""

    def names(self, folder: str = "") -> list[str]:
        """The sorted names of the files and folders directly in a folder, except hidden ones."""

    def remove(self, folder: str) -> None:
        """Delete a folder and everything in it, if it exists."""

    def zarr_store(self, folder: str, read_only: bool = False) -> "Store":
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

    def read_range(self, name: str, start: int, stop: int) -> bytes | None:
        try:
            with (self._path / name).open("rb") as file:
                file.seek(start)
                return file.read(max(stop - start, 0))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def create(self, name: str, content: bytes) -> bool:
        try:
            # Unlike a rename, a link fails if the name is taken.
            self._write(name, content, os.link, durable=True)
        except FileExistsError:
            return False
        return True

    def put(self, name: str, content: bytes, durable: bool = False) -> None:
        self._write(name, content, os.replace, durable)

    def _write(
        self, name: str, content: bytes, move: Callable[[Path, Path], None], durable: bool
    ) -> None:
        path = self._path / name
        temporary = path.with_name(f".{uuid.uuid4().hex}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            move(temporary, path)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EROFS):
                raise
            problem = f"cannot write to {self.location} ({error.strerror})"
            raise PermissionError(f"{problem}. Get permission, or work on a copy.") from None
        finally:
            with suppress(OSError):  # it has been renamed, or was never made
                temporary.unlink()
        if durable:  # the new name must outlast a power cut too
            _sync_folder(path.parent)

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            (self._path / name).unlink(missing_ok=True)

    def sizes(self, folder: str) -> dict[str, int]:
        found = {}
        for parent, _, names in os.walk(self._path / folder):
            inside = Path(parent).relative_to(self._path)
            for name in names:
                with suppress(FileNotFoundError):  # another writer has just deleted it
                    found[(inside / name).as_posix()] = os.stat(Path(parent, name)).st_size
        return found

    def wait_out_outages(self, say: Callable[[str], None] | None) -> None:
        """A file system does its own waiting."""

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

    def zarr_store(self, folder: str, read_only: bool = False) -> "Store":
        from zarr.storage import LocalStore  # slow to import, and workers and `status` do without

        return LocalStore(self._path / folder, read_only=read_only)


def _sync_folder(path: Path) -> None:
    try:
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        if error.errno not in _REFUSALS:
            raise
