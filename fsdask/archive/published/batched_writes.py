"""Writing the files of results.zarr in parallel, in an order that is safe for readers."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from enum import IntEnum

from fsdask.archive.published.changed_files import Document, File
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER
from fsdask.archive.storage.folder import Folder, Storage

_FILES_PER_BATCH = 64
_BYTES_PER_BATCH = 8 * 2**20


class _Stage(IntEnum):
    """Each is written whole before the next. So a cell reads as done only once it has values."""

    values = 0
    counts = 1
    status = 2
    array_metadata = 3
    group_metadata = 4


_LATE_ARRAYS = {
    "n_selected": _Stage.counts,
    "reference_n_selected": _Stage.counts,
    "status": _Stage.status,
}
_Encoded = tuple[str, bytes | None]  # a file's name, and its content or None to delete it


def threads_for(storage: Storage) -> int:
    return 4 if isinstance(storage, Folder) else 32


def write_files(storage: Storage, files: Iterable[File], check: Callable[[], None]) -> None:
    """Write files, and delete empty chunks. `check` is called before each batch of chunks.

    Values are written as they come. The files of later stages are small, and wait in memory.
    """
    waiting: dict[_Stage, list[_Encoded]] = {stage: [] for stage in _Stage}
    n_bytes = 0
    with ThreadPoolExecutor(threads_for(storage), thread_name_prefix="fsdask-publisher") as pool:
        for file in files:
            stage, content = _stage_of(file), file.content()
            waiting[stage].append((f"{RESULTS_FOLDER}/{file.file}", content))
            del file  # a chunk's values are large, and the next are about to be made
            if stage == _Stage.values:
                n_bytes += len(content or b"")
                if len(waiting[stage]) == _FILES_PER_BATCH or n_bytes >= _BYTES_PER_BATCH:
                    check()
                    _write_batch(storage, pool, waiting[stage])
                    waiting[stage], n_bytes = [], 0
        for stage, own in waiting.items():
            for start in range(0, len(own), _FILES_PER_BATCH):
                if stage < _Stage.array_metadata:
                    check()
                _write_batch(storage, pool, own[start : start + _FILES_PER_BATCH])


def _stage_of(file: File) -> _Stage:
    if isinstance(file, Document):
        return _Stage.array_metadata if "shape" in file.metadata else _Stage.group_metadata
    return _LATE_ARRAYS.get(file.grid.path.rpartition("/")[2], _Stage.values)


def _write_batch(storage: Storage, pool: Executor, batch: list[_Encoded]) -> None:
    tasks = [pool.submit(put, storage, name, content) for name, content in batch if content]
    empty = [name for name, content in batch if not content]
    if empty:
        tasks.append(pool.submit(storage.delete, empty))
    try:
        for task in tasks:
            task.result()
    finally:
        for task in tasks:
            task.cancel()


def put(storage: Storage, name: str, content: bytes) -> None:
    try:
        storage.put(name, content)
    except FileNotFoundError:  # a compaction took the temporary file for one that a crash left
        storage.put(name, content)
