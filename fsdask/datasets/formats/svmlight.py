"""The sparse text format of SVMlight and LIBSVM."""

import io
from collections.abc import Iterable
from typing import Any

from fsdask.datasets.checks.size_limits import check_shape
from fsdask.datasets.formats.base import file_format
from fsdask.datasets.loading.as_matrix import as_matrix
from fsdask.datasets.loading.file_access import File
from fsdask.datasets.loading.raw import Column, RawData, no_fields
from fsdask.datasets.options import Options
from fsdask.datasets.text.names_as_text import as_texts
from fsdask.errors import DataError


@file_format(
    "svmlight",
    ".svmlight",
    ".libsvm",
    ".svm",
    signature=rb"(?:\s|#[^\r\n]*+)*+[-+]?\d[\d.,]*+[ \t]++(qid:\d+ +)?\d+:[-+.\deE]++\s",
    layout="samples_in_rows",
)
def read_svmlight(file: File, options: Options) -> RawData:
    source = file.source
    lines = {
        number: line.encode()
        for number, line in enumerate(file.lines(options.encoding), 1)
        if line.partition("#")[0].strip()
    }
    if not lines:
        raise DataError(f"{source} has no data. It needs lines such as '1 3:0.5 7:2'.")
    try:
        values, y = _load(lines.values())
    except (ValueError, OverflowError):
        raise _first_fault(source, lines) from None
    check_shape(source, values.shape, stored=values.nnz)
    first = 0 if 0 in values.indices else 1  # most files count their features from 1
    numbers = list(lines)
    return RawData(
        source=source,
        X=as_matrix(values[:, first:], source),
        feature_names=[f"x{index}" for index in range(first, values.shape[1])],
        fields=no_fields(source),
        roles={"target": Column(as_texts(y, source), lambda row: f"{source}, line {numbers[row]}")},
        reading={"feature names": f"x and the index in the file, from {first}"},
    )


def _load(lines: Iterable[bytes]) -> Any:
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(io.BytesIO(b"".join(lines)), zero_based=True)


def _first_fault(source: str, lines: dict[int, bytes]) -> DataError:
    """The library names no line, so find it by halving."""
    numbers = list(lines)
    while len(numbers) > 1:
        half = len(numbers) // 2
        try:
            _load(lines[number] for number in numbers[:half])
            numbers = numbers[half:]
        except (ValueError, OverflowError):
            numbers = numbers[:half]
    line = lines[numbers[0]].decode().strip()
    if "," in line.split()[0]:
        return DataError(
            f"{source}, line {numbers[0]}: {line.split()[0][:40]!r} is several labels, and "
            "multi-label targets are not supported. Give each sample one class."
        )
    return DataError(
        f"{source}, line {numbers[0]}: {line[:40]!r} cannot be read. Write a numeric label and "
        "then index:value pairs in rising order, as in '1 3:0.5 7:2', or set format."
    )
