"""Choosing the storage for an archive's location, which is a folder's path or a bucket's URL."""

from os import PathLike
from pathlib import Path

from fsdask.archive.storage.folder import Folder, Storage
from fsdask.errors import ArchiveError

_EXTRAS = {"s3": "s3", "gs": "gcs", "az": "azure"}  # by the URL's scheme


def open_storage(location: str | PathLike[str]) -> Storage:
    advice = (
        "Give the path of a folder, or s3://BUCKET/PREFIX, gs://BUCKET/PREFIX or "
        "az://CONTAINER/PREFIX as a string."
    )
    if not isinstance(location, str | PathLike) or location == "":
        raise ArchiveError(f"the archive is given as {location!r}. {advice}")
    scheme, colon_and_slash, _ = str(location).partition(":/")
    looks_like_bucket = bool(colon_and_slash) and scheme in _EXTRAS
    if looks_like_bucket and isinstance(location, str) and location.startswith(f"{scheme}://"):
        try:
            from fsdask.archive.storage.object_store import Bucket

            return Bucket(location)
        except ModuleNotFoundError as error:
            extra = _EXTRAS[scheme]
            raise ArchiveError(
                f"an archive at {scheme}:// needs {error.name}. Install fsdask with its "
                f"'{extra}' extra: pip install '.[{extra}]' in its folder."
            ) from None
    # Path("s3://x") becomes "s3:/x". The message leaves out the URL, which may hold a password.
    if looks_like_bucket or "://" in str(location):
        raise ArchiveError(f"the archive is given as a URL that fsdask cannot use. {advice}")
    return Folder(Path(location).expanduser())
