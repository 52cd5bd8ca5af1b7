"""Parts: immutable NumPy archives that hold data, splits or results, without labels."""

import hashlib
import io
import uuid
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from fsdask.arrays import Integers, Mask, Outcomes
from fsdask.record_columns import Columns, decode_rows, encode_rows
from fsdask.records import RECORD_KINDS, EffectRecord

Arrays = Mapping[str, Any]
Extent = dict[str, int]


@dataclass(frozen=True)
class Part:
    """A part as the log lists it."""

    name: str
    sha256: str
    owner: str  # what it holds and of which keys, as the *_owner functions below name it
    extent: Extent  # the lengths that results.zarr needs to hold it
    file: str  # the pack that holds it
    offset: int = 0
    size: int | None = None  # None in format 1, where each part is a whole file
    entry: int = -1  # the log entry that listed it

    @property
    def path(self) -> str:
        return f"parts/{self.file}"


@dataclass(frozen=True)
class NewPart:
    """A part that is yet to be written to a pack."""

    owner: str
    content: bytes
    extent: Extent
    sha256: str
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    entry: int = -1


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class SplitRecord:
    repeat: int  # -1 for the reference, like its fold
    fold: int
    key: str
    seed: int
    train: Integers
    test: Integers


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class PermutedSplitRecord(SplitRecord):
    permutation: int
    # The reference alone carries these: the `row_arrays` of the shuffled target.
    y: Outcomes | None = None
    event: Mask | None = None


# Compressing these would take longer than computing them, and save little.
_INCOMPRESSIBLE = ("selections.ranking", "selections.weights", "scores.scores")
_LARGE_MEMBER_BYTES = 4 * 2**20
_N_SAMPLES, _SAMPLE_BYTES = 16, 2**14
# The fields that only some results have, by the extent that tells results.zarr to hold them.
_EXTENT_FIELDS = {
    "ranking": "selections.ranking",
    "weights": "selections.weights",
    "member": "selections.group_members",
    "clustering": "scores.silhouette",
}


def data_owner(data_key: str) -> str:
    return f"data/{data_key}"


def splits_owner(dataset_key: str) -> str:
    return f"splits/{dataset_key}"


def permutations_owner(dataset_key: str) -> str:
    return f"permutations/{dataset_key}"


def effects_owner(data_key: str) -> str:
    return f"{RECORD_KINDS[EffectRecord].table}/{data_key}"


def results_owner(data_key: str, algorithm_key: str) -> str:
    return f"results/{data_key}/{algorithm_key}"


def new_part(owner: str, arrays: Arrays, extent: Extent) -> NewPart:
    """Its bytes hold no time, so two writers of the same arrays give the same checksum."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as npz:
        for name, values in ({"owner": np.array(owner)} | dict(arrays)).items():
            member = _as_npy(values)
            packing = ZIP_DEFLATED if _is_compressible(name, member) else ZIP_STORED
            npz.writestr(ZipInfo(f"{name}.npy"), member, packing, compresslevel=1)
    content = buffer.getvalue()
    return NewPart(owner, content, extent, hashlib.sha256(content).hexdigest())


def _is_compressible(name: str, member: bytes) -> bool:
    """A large array is judged by samples. Numbers of full precision are slow, and hardly shrink."""
    if name in _INCOMPRESSIBLE:
        return False
    if len(member) < _LARGE_MEMBER_BYTES:
        return True
    starts = range(0, len(member), len(member) // _N_SAMPLES)
    samples = b"".join(member[start : start + _SAMPLE_BYTES] for start in starts)
    return len(zlib.compress(samples, 1)) < 0.9 * len(samples)


def _as_npy(values: Any) -> bytes:
    """What `np.save` writes. That takes several times as long, in copies and in headers."""
    order: Any = "F" if np.isfortran(values) else "C"
    header = _npy_header(values.dtype, values.shape, order)
    return b"".join((header, values.ravel(order)))


@lru_cache(maxsize=4096)
def _npy_header(dtype: np.dtype[Any], shape: tuple[int, ...], order: str) -> bytes:
    if dtype.hasobject:
        raise ValueError("a part cannot hold Python objects")
    fields = {
        "descr": np.lib.format.dtype_to_descr(dtype),
        "fortran_order": order == "F",
        "shape": shape,
    }
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, fields)
    return file.getvalue()


def largest_extent(parts: Iterable[Part]) -> Extent:
    extent: Extent = {}
    for part in parts:
        for dim, length in part.extent.items():
            extent[dim] = max(length, extent.get(dim, 0))
    return extent


def is_intact(part: Part, content: bytes | None) -> bool:
    return content is not None and hashlib.sha256(content).hexdigest() == part.sha256


def load_arrays(content: bytes) -> Arrays:
    return np.load(io.BytesIO(content), allow_pickle=False)


def encode_splits(splits: Sequence[SplitRecord]) -> tuple[Arrays, Extent]:
    drawn = [split for split in splits if split.repeat >= 0]
    extent = {
        "train": max((len(split.train) for split in drawn), default=0),
        "test": max((len(split.test) for split in drawn), default=0),
    }
    return encode_rows("splits", splits), extent


def decode_splits(arrays: Arrays) -> list[SplitRecord]:
    return decode_rows("splits", SplitRecord, arrays)


def decode_permuted_splits(arrays: Arrays) -> list[PermutedSplitRecord]:
    return decode_rows("splits", PermutedSplitRecord, arrays)


def by_owner(columns: Columns, data_key: str, algorithm_key: str) -> Iterator[tuple[str, Columns]]:
    """Divide a block's records between its algorithm and what all algorithms share."""
    own = dict(columns)
    for kind in RECORD_KINDS.values():
        names = [name for name in own if name.startswith(f"{kind.table}.")]
        if names and not kind.per_algorithm:
            yield f"{kind.table}/{data_key}", {name: own.pop(name) for name in names}
    if own:
        yield results_owner(data_key, algorithm_key), own


def incompressible_bytes(columns: Columns) -> int:
    return sum(columns[name].nbytes for name in _INCOMPRESSIBLE if name in columns)


def results_part(owner: str, columns: Columns) -> NewPart:
    extent = {}
    for name, column in _EXTENT_FIELDS.items():
        if f"{column}.lengths" in columns:
            extent[name] = int(columns[f"{column}.lengths"].max())
        elif column in columns and not np.isnan(columns[column]).all():
            extent[name] = 1
    return new_part(owner, columns, extent)
