"""The limits on the size of files and matrices, checked before they are read."""

import math
from pathlib import Path

from fsdask.errors import DataError

MOST_BYTES = 2**35  # of a file, after decompression
MOST_VALUES = 4 * 10**9  # of a matrix; only the stored ones count if it is sparse
MOST_ALONG_AN_AXIS = 2 * 10**7
# Deflate reaches about 1,000 to 1 on one repeated byte. Real data stays far below that.
MOST_EXPANSION = 500
ALWAYS_UNPACKED = 2**30
_ALWAYS_FITS = 2**27
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def free_memory() -> int:
    import psutil

    free = psutil.virtual_memory().available
    try:
        return min(free, int(_CONTAINER_LIMIT.read_text()))
    except (OSError, ValueError):  # no container, or one without a limit
        return free


def check_memory(n_bytes: int, what: str, remedy: str) -> None:
    if n_bytes <= _ALWAYS_FITS:
        return
    free = free_memory()
    if n_bytes > free:
        raise DataError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            + remedy
        )


def check_bytes(source: str, n_bytes: int, packed: int | None = None) -> None:
    """`packed` is the compressed size, where there is one."""
    if n_bytes > MOST_BYTES:
        raise DataError(
            f"{source} holds more than {MOST_BYTES:,} bytes, the limit for a file. "
            "Load it in Python, and pass it as an array."
        )
    if packed is not None and n_bytes > max(ALWAYS_UNPACKED, MOST_EXPANSION * packed):
        raise DataError(
            f"{source} is over {MOST_EXPANSION} times as large once unpacked, which real data "
            "rarely is. If you trust it, unpack it yourself, or save it uncompressed."
        )


def check_shape(source: str, shape: tuple[int, ...], stored: int | None = None) -> None:
    """`stored` is the number of values that a sparse matrix holds."""
    n_values = math.prod(int(length) for length in shape)
    size = " × ".join(f"{length:,}" for length in shape)
    if max(shape, default=0) > MOST_ALONG_AN_AXIS or (
        (n_values if stored is None else stored) > MOST_VALUES
    ):
        raise DataError(
            f"{source} has a matrix of {size}. The limits are {MOST_VALUES:,} values, and "
            f"{MOST_ALONG_AN_AXIS:,} samples or features. Check the file, or keep a part of it."
        )
    check_memory(
        8 * n_values if stored is None else 12 * stored,
        f"{source}: its matrix of {size}",
        "Keep a part of it, or use a machine with more.",
    )
