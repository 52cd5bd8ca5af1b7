"""Reading the records of many parts as one table, without holding the parts in memory.

The small columns of a part, which say what each record is about, stay in a cache. A bulky column
is read only from the parts that hold the records that are asked for.
"""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from zlib_ng.zlib_ng import crc32

from fsdask.archive.log.state import LogState
from fsdask.archive.part_members import Member, members_of
from fsdask.archive.parts import NewPart, Part
from fsdask.arrays import Integers, Mask
from fsdask.records import BULKY_FIELDS

Columns = dict[str, Any]

_BULKY = {*BULKY_FIELDS, "train", "test", "y", "event"}
_UNUSED = {"owner", "splits.seed"}
_NARROWER = {"scores.fingerprint": np.uint32} | dict.fromkeys(
    ("scores.k", "scores.predictions.lengths", "scores.scores.lengths"), np.int32
)
_SMALL_COLUMNS_BYTES = 32 * 2**20
_BULKY_COLUMNS_BYTES = 16 * 2**20
_LONG_ROW = 2000  # values; such rows go one by one, as indexing by an array copies them twice
_BYTES_PER_ARRAY = 200  # what Python needs, apart from the values


class PartTables:
    """The tables of a log's parts. Parts never change, so this can be kept as the log grows."""

    def __init__(self, log: LogState) -> None:
        self._log = log
        self._small = _Cache(_SMALL_COLUMNS_BYTES)
        self._bulky = _Cache(_BULKY_COLUMNS_BYTES)
        self.n_failed_reads = 0  # of bulky columns. Each has left a table with values missing.

    def preview(self, part: NewPart) -> None:
        """Take the small columns of a part that is about to be stored. Any thread may call it."""
        self._small.put((part.name, False), _small_columns(part.content))

    def read(self, owners: Iterable[str], *names: str) -> list["Table"]:
        """Tables by name, of the owners' parts in order. A damaged part is passed over."""
        parts = [each for owner in owners for each in self._small_columns(owner)]
        return [Table(name, parts, self) for name in names]

    def _small_columns(self, owner: str) -> list[tuple[Part, Columns]]:
        log = self._log
        parts = log.parts(owner)
        found = {part.name: self._small.get(self._key(part)) for part in parts}
        missing = [part for part in parts if found[part.name] is None]
        for part, content in log.contents_of(missing):
            found[part.name] = self._small.put(self._key(part), _small_columns(content))
        return [(part, columns) for part in parts if (columns := found[part.name]) is not None]

    def _key(self, part: Part) -> Hashable:
        return part.name, part.name in self._log.lost  # once it is lost, it is looked at again

    def bulky_column(self, part: Part, member: Member) -> Any:
        """It is None if the part has been lost since its small columns were read."""
        key = part.name, member.start
        if cached := self._bulky.get(key):
            return cached["values"]
        values = self._log.read_member(part, member)
        if values is None:
            self.n_failed_reads += 1
            self._small.clear()  # so that later tables check every part, as more may have gone
        else:
            self._bulky.put(key, {"values": values})
        return values


class Table:
    """One kind of record, numbered from 0 through all the parts. The number -1 stands for none.

    Methods that take an array of record numbers return an array that starts with its shape.
    """

    def __init__(self, name: str, parts: list[tuple[Part, Columns]], source: PartTables) -> None:
        self._name = name
        self._source = source
        self._parts: list[tuple[Part, Columns]] = []
        counts = [0]
        first = f"{name}.repeat" if name == "splits" else f"{name}.split"
        for part, columns in parts:
            if first in columns:
                self._parts.append((part, columns))
                counts.append(len(columns[first]))
        self._starts = np.cumsum(counts)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def by_part(self) -> Iterator[slice]:
        """The numbers of each part's records."""
        starts = self._starts.tolist()
        return map(slice, starts, starts[1:])

    def column(self, field: str, part: int | None = None) -> Any:
        """A field that every record has, of one part or of all."""
        name = f"{self._name}.{field}"
        if part is not None:
            return self._parts[part][1][name]
        return np.concatenate([np.arange(0), *(columns[name] for _, columns in self._parts)])

    def coded(self, field: str, codes: dict[str, int], part: int | None = None) -> Integers:
        """A field of text as the numbers that `codes` gives, and -1 for any other text."""
        if part is None:
            of_parts = (self.coded(field, codes, each) for each in range(len(self._parts)))
            return np.concatenate([np.arange(0), *of_parts])
        texts = self.column(f"{field}.texts", part).tolist()
        return np.array([codes.get(text, -1) for text in texts])[self.column(field, part)]

    def distinct(self, field: str) -> list[str]:
        """The texts that a field has."""
        name = f"{self._name}.{field}.texts"
        return list({text: None for _, own in self._parts for text in own[name].tolist()})

    def failed(self) -> Mask:
        """Whether each record is of a failure. It ends with a False, for the number -1."""
        name = f"{self._name}.error"
        of_parts = ((own[f"{name}.texts"] != "")[own[name]] for _, own in self._parts)
        return np.concatenate([*of_parts, [False]])

    def errors(self, numbers: Integers) -> Any:
        errors = np.full(numbers.size, "", dtype=object)
        name = f"{self._name}.error"
        for _, columns, places, rows in self._locate(numbers):
            errors[places] = columns[f"{name}.texts"].astype(object)[columns[name][rows]]
        return errors.reshape(numbers.shape)

    def listed_since(self, entry: int) -> Mask:
        """Whether each record was listed by that log entry or a later one. It ends with a False."""
        is_new = [part.entry >= entry for part, _ in self._parts]
        return np.repeat([*is_new, False], [*np.diff(self._starts), 1])

    def scalars(self, field: str, numbers: Integers, fill: Any) -> Any:
        values = np.full(numbers.size, fill)
        name = f"{self._name}.{field}"
        for _, columns, places, rows in self._locate(numbers):
            if name in columns:
                values[places] = columns[name][rows]
        return values.reshape(numbers.shape)

    def vectors(
        self, field: str, numbers: Integers, width: int, fill: Any, most: Any = None
    ) -> Any:
        """A field of arrays, filled up to a width, each cut to the length `most` if that is given.

        `fill` is a NumPy scalar of the type that is wanted.
        """
        values = np.full((numbers.size, width), fill)
        limits = np.broadcast_to(width if most is None else most, numbers.shape).ravel()
        name = f"{self._name}.{field}"
        for part, columns, places, rows in self._locate(numbers):
            joined = columns.get(name)
            if isinstance(joined, Member):
                joined = self._source.bulky_column(part, joined)
            if joined is None:
                continue
            lengths = np.maximum(columns[f"{name}.lengths"], 0)
            starts = (np.cumsum(lengths) - lengths)[rows]
            wanted = np.minimum(np.minimum(lengths[rows], limits[places]), width)
            for length in set(wanted.tolist()) - {0}:
                same = wanted == length
                _copy_rows(values[:, :length], places[same], joined, starts[same])
        return values.reshape(*numbers.shape, width)

    def fingerprints(self, numbers: Integers, sizes: Integers) -> Integers:
        """What `SelectionRecord.fingerprint` gives, or -1. The last axis is that of `sizes`."""
        values = np.full(numbers.size, -1)
        for _, columns, places, rows in self._locate(numbers):
            values[places] = _fingerprints(columns, rows, sizes[places % len(sizes)])
        return values.reshape(numbers.shape)

    def _locate(self, numbers: Integers) -> Iterator[tuple[Part, Columns, Integers, Integers]]:
        """Each part with any of the records, their places in the flat `numbers`, and their rows."""
        flat = numbers.ravel()
        order = np.argsort(flat, kind="stable")
        bounds = np.searchsorted(flat, self._starts, sorter=order)
        for index in np.flatnonzero(bounds[1:] > bounds[:-1]).tolist():
            places = order[bounds[index] : bounds[index + 1]]
            yield *self._parts[index], places, flat[places] - self._starts[index]


def _fingerprints(columns: Columns, rows: Integers, k: Integers) -> list[int]:
    """Of the best k features in some of a part's selections, each with its own k."""
    if "selections.features" not in columns:  # none of them has any
        return [crc32(b"")] * len(rows)
    features = columns["selections.features"].astype("<i8").tobytes()
    lengths = np.maximum(columns["selections.features.lengths"], 0)
    starts = 8 * (np.cumsum(lengths) - lengths)[rows]
    stops = starts + 8 * np.minimum(lengths[rows], k)
    spans = zip(starts.tolist(), stops.tolist(), strict=True)
    return [crc32(features[start:stop]) for start, stop in spans]


def _copy_rows(rows: Any, places: Integers, column: Any, starts: Integers) -> None:
    """Fill the rows at some places with the stretches of a column that begin at `starts`."""
    length = rows.shape[1]
    shape = len(column) - length + 1, length
    # What `sliding_window_view` gives, without its checks, which are slow.
    windows = np.ndarray(shape, column.dtype, column, strides=column.strides * 2)
    if length < _LONG_ROW:
        rows[places] = windows[starts]
        return
    for place, start in zip(places.tolist(), starts.tolist(), strict=True):
        rows[place] = windows[start]


def _small_columns(content: bytes) -> Columns:
    """A column of text becomes its distinct texts, and each record's index into those.

    In place of a bulky column, there is the `Member` that says where it is.
    """
    columns: Columns = {}
    for name, member in members_of(content).items():
        if name in _UNUSED:
            continue
        if name.partition(".")[2] in _BULKY:
            columns[name] = member
            continue
        values = member.decode(content[member.start : member.stop])
        if values.dtype.kind == "U":
            starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))  # of equal runs
            texts, codes = np.unique(values[starts], return_inverse=True)
            codes = codes.astype(np.min_scalar_type(len(texts)))
            columns[f"{name}.texts"] = texts
            columns[name] = np.repeat(codes, np.diff(np.append(starts, len(values))))
        elif values.dtype.kind != "f" or not np.isnan(values).all():
            columns[name] = values.astype(_NARROWER.get(name, values.dtype), copy=False)
    return columns


class _Cache:
    """Forgets the least recently used columns when it is full. The newest always stay."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._n_bytes = 0
        self._held: OrderedDict[Hashable, Columns] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Columns | None:
        with self._lock:
            if key in self._held:
                self._held.move_to_end(key)
            return self._held.get(key)

    def put(self, key: Hashable, columns: Columns) -> Columns:
        with self._lock:
            while self._n_bytes > self._most_bytes:
                self._n_bytes -= _size(self._held.popitem(last=False)[1])
            self._held[key] = columns
            self._n_bytes += _size(columns)
        return columns

    def clear(self) -> None:
        with self._lock:
            self._held.clear()
            self._n_bytes = 0


def _size(columns: Columns) -> int:
    return sum(_BYTES_PER_ARRAY + getattr(each, "nbytes", 0) for each in columns.values())
