"""Records as one array per field, which is how workers send them and how archives store them.

A column is named TABLE.FIELD. If a field's values are arrays, they are joined end to end, and
TABLE.FIELD.lengths gives the length of each, or -1 for None.
"""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fsdask.arrays import Integers
from fsdask.records import RECORD_KINDS, Record

Columns = Mapping[str, Any]


def encode_records(records: Sequence[Record]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for record_type, kind in RECORD_KINDS.items():
        columns |= encode_rows(kind.table, [each for each in records if type(each) is record_type])
    return columns


def decode_records(columns: Columns, skip: Iterable[str] = ()) -> list[Record]:
    """The array fields named in `skip` are left unread, as None."""
    records = []
    for record_type, kind in RECORD_KINDS.items():
        records += decode_rows(kind.table, record_type, columns, skip)
    return records


def n_rows(columns: Columns, table: str) -> int:
    return len(columns.get(f"{table}.split", ()))


def concatenate(pieces: Sequence[Columns]) -> dict[str, Any]:
    """The columns of all the pieces' records, in order."""
    joined = {}
    for name in dict.fromkeys(name for piece in pieces for name in piece):
        table = name.partition(".")[0]
        arrays = []
        for piece in pieces:
            if name in piece:
                arrays.append(piece[name])
            elif name.endswith(".lengths"):
                arrays.append(np.full(n_rows(piece, table), -1))
        joined[name] = np.concatenate(arrays)
    return joined


def encode_rows(table: str, rows: Sequence[Any]) -> dict[str, Any]:
    if not rows:
        return {}
    arrays = {}
    for field in dataclasses.fields(rows[0]):
        name = f"{table}.{field.name}"
        values = [getattr(row, field.name) for row in rows]
        if field.type in (int, float, str):
            arrays[name] = np.array(values)
            continue
        present = [value for value in values if value is not None]
        if not present:
            continue
        joined = np.concatenate(present)
        if joined.dtype.kind in "iu":
            is_short = field.name == "ranking" and joined.max() < 2**15
            joined = joined.astype(np.int16 if is_short else np.int32)
        arrays[name] = joined
        arrays[f"{name}.lengths"] = np.array([-1 if each is None else len(each) for each in values])
    return arrays


def decode_rows(table: str, row_type: Any, arrays: Columns, skip: Iterable[str] = ()) -> list[Any]:
    columns = {}
    for field in dataclasses.fields(row_type):
        name = f"{table}.{field.name}"
        if field.name in skip or name not in arrays:
            continue
        if f"{name}.lengths" in arrays:
            columns[field.name] = _split_up(arrays[name], arrays[f"{name}.lengths"])
        else:
            columns[field.name] = arrays[name].tolist()
    rows = zip(*columns.values(), strict=True)
    return [row_type(**dict(zip(columns, row, strict=True))) for row in rows]


def _split_up(joined: Any, lengths: Integers) -> list[Any]:
    ends = np.cumsum(np.maximum(lengths, 0)).tolist()
    return [
        None if length < 0 else joined[end - length : end]
        for end, length in zip(ends, lengths.tolist(), strict=True)
    ]
