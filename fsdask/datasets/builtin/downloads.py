"""Finding or downloading the files of the built-in datasets, and verifying their checksums."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from fsdask.errors import DataError


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def cache_folder() -> Path:
    import pooch

    return Path(pooch.os_cache("fsdask"))


def fetch(file: Download) -> Path:
    """The file in the folder FSDASK_DATA if it is there, or else in the user's cache."""
    folder = os.environ.get("FSDASK_DATA")
    if folder and os.path.exists(Path(folder, file.name)):
        return _checked(Path(folder, file.name), file)

    import pooch

    cache = cache_folder()
    try:
        return Path(pooch.retrieve(file.url, f"sha256:{file.sha256}", file.name, cache))
    except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong checksum
        if isinstance(error, OSError):
            cause = f"it could not be downloaded and saved ({type(error).__name__})"
        else:
            cause = f"the download does not have the expected sha256, {file.sha256}"
        other = f"{folder} (FSDASK_DATA)" if folder else "a folder that FSDASK_DATA names"
        raise DataError(
            f"{file.name} is needed, but {cause}. Get it from {file.url} and put it in {cache}, "
            f"or in {other}."
        ) from error


def _checked(path: Path, file: Download) -> Path:
    try:
        found = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}. Check FSDASK_DATA.") from None
    if found != file.sha256:
        raise DataError(
            f"{path} has sha256 {found}, not {file.sha256}. Replace it with {file.url}."
        )
    return path
