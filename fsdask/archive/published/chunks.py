"""The chunks of a Zarr array as whole files: their names, their regions and their bytes."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numcodecs import VLenUTF8, Zstd  # type: ignore[import-untyped]

from fsdask.archive.published.zarr_metadata import Metadata

Position = tuple[int, ...]  # of a chunk in its array's grid
Piece = tuple[Position, Any]  # values, and where in a chunk they start
# Only repeats compress in these. Looking for more takes three times as long, and saves 6%.
_NOISY = ("weights", "scores")


class Grid:
    """How an array is cut into chunks."""

    def __init__(self, path: str, metadata: Metadata) -> None:
        self.path = path
        self.lengths = dict(zip(metadata["dimension_names"], metadata["shape"], strict=True))
        self.chunk_shape = metadata["chunk_grid"]["configuration"]["chunk_shape"]
        pairs = zip(metadata["shape"], self.chunk_shape, strict=True)
        self.counts = [math.ceil(length / chunk) for length, chunk in pairs]
        kind, fill = metadata["data_type"], metadata["fill_value"]
        self._dtype = np.dtype(object) if kind == "string" else np.dtype(kind).newbyteorder("<")
        self._fill = np.nan if fill == "NaN" else fill
        self._prefix = "c." if is_of_format_1(metadata) else ""
        self._compressor = metadata["codecs"][-1]["configuration"]
        if path.rpartition("/")[2] in _NOISY:  # a reader needs no level
            self._compressor = self._compressor | {"level": -1}

    def positions(self, start: Position = ()) -> Iterator[Position]:
        """Those of all chunks, or of those whose position starts so."""
        if all(index < count for index, count in zip(start, self.counts, strict=False)):
            for rest in itertools.product(*map(range, self.counts[len(start) :])):
                yield start + rest

    def region(self, position: Position) -> tuple[slice, ...]:
        sizes = zip(position, self.chunk_shape, self.lengths.values(), strict=True)
        return tuple(slice(at * n, min(at * n + n, length)) for at, n, length in sizes)

    def file(self, position: Position) -> str:
        return f"{self.path}/{self._prefix}{'.'.join(map(str, position))}"

    def position_of(self, name: str) -> Position | None:
        """That of the chunk with this name in the array's folder, if there is one."""
        if not re.fullmatch(re.escape(self._prefix) + r"[0-9]+(\.[0-9]+)*", name):
            return None
        position = tuple(map(int, name.removeprefix(self._prefix).split(".")))
        if len(position) != len(self.counts):
            return None
        return next(self.positions(position), None)

    def chunk(self, position: Position, pieces: Iterable[Piece]) -> "Chunk":
        """A chunk that has the fill value outside the pieces."""
        whole = None
        for corner, values in pieces:
            if self._is_empty(values):
                continue
            if values.size == math.prod(self.chunk_shape):  # it is the only piece, so spare a copy
                whole = np.ascontiguousarray(values, self._dtype).reshape(self.chunk_shape)
                break
            if whole is None:
                whole = np.full(self.chunk_shape, self._fill, self._dtype)
            place: Any = *corner, *map(slice, values.shape)
            whole[place] = values
        return Chunk(self, position, whole)

    def cut(self, values: Any) -> Iterator["Chunk"]:
        """All the chunks of an array with these values."""
        for position in self.positions():
            yield self.chunk(position, [((), values[self.region(position)])])

    def _is_empty(self, values: Any) -> bool:
        # The first value usually settles it, and spares a pass over a large chunk.
        return all(self._is_fill(each).all() for each in (values.flat[:1], values))

    def _is_fill(self, values: Any) -> Any:
        return np.isnan(values) if self._fill is np.nan else values == self._fill

    def encode(self, values: Any) -> bytes:
        plain = VLenUTF8().encode(values) if self._dtype.kind == "O" else values
        return bytes(Zstd(**self._compressor).encode(plain))

    def holds(self, content: bytes | None, chunk: "Chunk") -> bool:
        """Whether a stored file, or with None its absence, reads as the chunk."""
        if content is None:
            return chunk.values is None
        try:
            plain = Zstd().decode(content)
            is_text = self._dtype.kind == "O"
            flat = VLenUTF8().decode(plain) if is_text else np.frombuffer(plain, self._dtype)
            stored = flat.reshape(self.chunk_shape)
        except (RuntimeError, ValueError):
            return False
        inside = tuple(slice(each.stop - each.start) for each in self.region(chunk.position))
        if chunk.values is None:
            return self._is_empty(stored[inside])
        is_float = self._dtype.kind == "f"
        return np.array_equal(stored[inside], chunk.values[inside], equal_nan=is_float)


class Chunk(NamedTuple):
    grid: Grid
    position: Position
    values: Any  # None if all are the fill value; such a chunk has no file

    @property
    def file(self) -> str:
        return self.grid.file(self.position)

    def content(self) -> bytes | None:
        return None if self.values is None else self.grid.encode(self.values)


def is_of_format_1(array: Metadata) -> bool:
    return bool(array["chunk_key_encoding"]["name"] == "default")


def has_same_chunks(array: Metadata, other: Metadata | None) -> bool:
    """Whether the chunks of one array can serve the other, as they do when an array grows."""
    return other is not None and array | {"shape": None} == other | {"shape": None}
