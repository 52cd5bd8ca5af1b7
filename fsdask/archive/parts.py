"""Parts: immutable NumPy archives that hold data, splits or results, without labels."""

import dataclasses
import hashlib
import io
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
from scipy import sparse

from fsdask.archive.storage.folder import Storage
from fsdask.arrays import Integers
from fsdask.datasets import Dataset
from fsdask.records import EffectRecord, Record, ScoreRecord, SelectionRecord

Arrays = Mapping[str, Any]


@dataclass(frozen=True)
class Part:
    """A part as the log lists it."""

    name: str
    sha256: str
    owner: str  # what it holds and of which keys, as the *_owner functions below name it
    extent: dict[str, int]  # the lengths that results.zarr needs to hold it

    @property
    def path(self) -> str:
        return f"parts/{self.name}.npz"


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
    y: Integers | None = None  # the shuffled labels, which the reference alone carries


# The fields that neither planning nor a count of cells has to read.
BULKY_FIELDS = ("ranking", "weights", "group_members", "predictions", "scores")
# Compressing these would take longer than computing them, and save little.
_INCOMPRESSIBLE = ("selections.ranking", "selections.weights", "scores.scores")


def data_owner(data_key: str) -> str:
    return f"data/{data_key}"


def splits_owner(dataset_key: str) -> str:
    return f"splits/{dataset_key}"


def permutations_owner(dataset_key: str) -> str:
    return f"permutations/{dataset_key}"


def effects_owner(data_key: str) -> str:
    return f"effects/{data_key}"


def results_owner(data_key: str, algorithm_key: str) -> str:
    return f"results/{data_key}/{algorithm_key}"


def write_part(storage: Storage, owner: str, arrays: Arrays, extent: dict[str, int]) -> Part:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as npz:
        for name, values in ({"owner": np.array(owner)} | dict(arrays)).items():
            np.save(member := io.BytesIO(), values, allow_pickle=False)
            packing = ZIP_STORED if name in _INCOMPRESSIBLE else ZIP_DEFLATED
            npz.writestr(f"{name}.npy", member.getbuffer(), packing, compresslevel=1)
    return write_content(storage, owner, buffer.getvalue(), extent)


def write_content(storage: Storage, owner: str, content: bytes, extent: dict[str, int]) -> Part:
    part = Part(uuid.uuid4().hex, hashlib.sha256(content).hexdigest(), owner, extent)
    storage.create(part.path, content)
    return part


def is_intact(part: Part, content: bytes | None) -> bool:
    return content is not None and hashlib.sha256(content).hexdigest() == part.sha256


def load_arrays(content: bytes) -> Arrays:
    return np.load(io.BytesIO(content), allow_pickle=False)


def encode_data(data: Dataset) -> tuple[Arrays, dict[str, int]]:
    texts = {"sample": data.sample_ids, "feature": data.feature_names, "class_name": data.classes}
    texts |= {f"sample_{role}": each for role, each in data.annotations.items()}
    extent = {name: len(each) for name, each in texts.items()}
    arrays = {name: each.astype(str) for name, each in texts.items()}
    arrays |= {"y": data.y, "categorical": data.categorical}
    if sparse.issparse(X := data.X):
        arrays |= {"X_data": X.data, "X_indices": X.indices, "X_indptr": X.indptr}
        return arrays, extent | {"stored_value": X.nnz, "row_boundary": len(X.indptr)}
    return arrays | {"X": X}, extent | {"dense": X.size}


def encode_splits(splits: Sequence[SplitRecord]) -> tuple[Arrays, dict[str, int]]:
    drawn = [split for split in splits if split.repeat >= 0]
    extent = {
        "train": max((len(split.train) for split in drawn), default=0),
        "test": max((len(split.test) for split in drawn), default=0),
    }
    return _encode_rows("splits", splits), extent


def decode_splits(arrays: Arrays) -> list[SplitRecord]:
    return _decode_rows("splits", SplitRecord, arrays)


def decode_permuted_splits(arrays: Arrays) -> list[PermutedSplitRecord]:
    return _decode_rows("splits", PermutedSplitRecord, arrays)


def encode_results(records: Sequence[Record]) -> tuple[Arrays, dict[str, int]]:
    selections = [record for record in records if isinstance(record, SelectionRecord)]
    scores = [record for record in records if isinstance(record, ScoreRecord)]
    needs = {"ranking": "ranking", "weights": "weights", "member": "group_members"}
    extent = {
        need: max(lengths)
        for need, name in needs.items()
        if (lengths := [len(v) for each in selections if (v := getattr(each, name)) is not None])
    }
    if not np.isnan([each.silhouette for each in scores]).all():
        extent["clustering"] = 1
    effects = [record for record in records if isinstance(record, EffectRecord)]
    arrays = _encode_rows("selections", selections) | _encode_rows("scores", scores)
    return arrays | _encode_rows("effects", effects), extent


def decode_results(arrays: Arrays, skip: Iterable[str] = ()) -> list[Record]:
    """The records of a part. The array fields named in `skip` are left unread, as None."""
    return [
        *_decode_rows("selections", SelectionRecord, arrays, skip),
        *_decode_rows("scores", ScoreRecord, arrays, skip),
        *_decode_rows("effects", EffectRecord, arrays, skip),
    ]


def _encode_rows(table: str, rows: Sequence[Any]) -> dict[str, Any]:
    """One array per field. Array values are joined, beside their lengths (-1 for None)."""
    arrays = {}
    for field in dataclasses.fields(rows[0]) if rows else ():
        name, values = f"{table}.{field.name}", [getattr(row, field.name) for row in rows]
        if field.type in (int, float, str):
            arrays[name] = np.array(values)
        elif present := [value for value in values if value is not None]:
            joined = np.concatenate(present)
            if joined.dtype.kind in "iu":
                short = field.name == "ranking" and joined.max() < 2**15
                joined = joined.astype(np.int16 if short else np.int32)
            arrays[name] = joined
            arrays[f"{name}.lengths"] = np.array([-1 if v is None else len(v) for v in values])
    return arrays


def _decode_rows(table: str, kind: Any, arrays: Arrays, skip: Iterable[str] = ()) -> list[Any]:
    columns = {}
    for field in dataclasses.fields(kind):
        if field.name in skip or (name := f"{table}.{field.name}") not in arrays:
            continue
        if f"{name}.lengths" not in arrays:
            columns[field.name] = arrays[name].tolist()
            continue
        joined, lengths = arrays[name], arrays[f"{name}.lengths"]
        ends = np.cumsum(np.maximum(lengths, 0)).tolist()
        columns[field.name] = [
            None if length < 0 else joined[end - length : end]
            for end, length in zip(ends, lengths.tolist(), strict=True)
        ]
    return [
        kind(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)
    ]
