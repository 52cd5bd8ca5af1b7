"""Choosing the storage for an archive's location, which is a folder's path or an s3:// URL."""

from os import PathLike
from pathlib import Path

from fsdask.archive.storage.folder import Folder, Storage
from fsdask.errors import ArchiveError


def open_storage(location: str | PathLike[str]) -> Storage:
    advice = "Give the path of a folder, or s3://BUCKET/PREFIX as a string."
    if not isinstance(location, str | PathLike) or location == "":
        raise ArchiveError(f"the archive is given as {location!r}. {advice}")
    if isinstance(location, str) and location.startswith("s3://"):
        try:
            from fsdask.archive.storage.object_store import Bucket
        except ModuleNotFoundError as error:
            raise ArchiveError(
                f"an archive on S3 needs {error.name}. Install fsdask with its 's3' extra: "
                "pip install '.[s3]' in its folder."
            ) from None
        return Bucket(location)
    # Path("s3://x") becomes "s3:/x". The message leaves out the URL, which may hold a password.
    if "://" in str(location) or str(location).startswith("s3:/"):
        raise ArchiveError(f"the archive is given as a URL that fsdask cannot use. {advice}")
    return Folder(Path(location).expanduser())
