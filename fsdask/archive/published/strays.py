"""Finding and deleting the files in results.zarr that its layout does not use."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import PurePosixPath

from fsdask.archive.published.batched_writes import threads_for
from fsdask.archive.published.chunks import Grid
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER, Metadata
from fsdask.archive.storage.folder import Storage


def stored_files(storage: Storage, temporary: bool = False) -> list[str]:
    """The files in results.zarr. A temporary one may be a write that is still going on."""
    files = [name.removeprefix(f"{RESULTS_FOLDER}/") for name in storage.sizes(RESULTS_FOLDER)]
    return [file for file in files if temporary or not file.rpartition("/")[2].startswith(".")]


def unused(files: Iterable[str], members: dict[str, Metadata]) -> list[str]:
    """The files that belong neither to the root nor to one of its members."""
    grid_of = cache(lambda path: Grid(path, members[path]))

    def is_used(file: str) -> bool:
        path, _, name = file.rpartition("/")
        if name == "zarr.json":
            return not path or path in members
        return "shape" in members.get(path, ()) and grid_of(path).position_of(name) is not None

    return [file for file in files if not is_used(file)]


def delete(storage: Storage, files: list[str], members: dict[str, Metadata]) -> None:
    """Delete unused files. A folder that is no member goes whole, since it takes an inode too."""
    folders = set()
    single = []
    for file in files:
        outermost_first = [str(each) for each in reversed(PurePosixPath(file).parents[:-1])]
        folder = next((each for each in outermost_first if each not in members), None)
        if folder:
            folders.add(f"{RESULTS_FOLDER}/{folder}")
        else:
            single.append(f"{RESULTS_FOLDER}/{file}")
    storage.delete(single)
    with ThreadPoolExecutor(threads_for(storage)) as pool:
        list(pool.map(storage.remove, sorted(folders)))
