"""A CSV or TSV file as a rectangle of text cells, with the place of each."""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

from fsdask.arrays import Texts
from fsdask.errors import DataError

MAX_BYTES = 2**30  # after decompression
_SUFFIXES = (".csv", ".tsv", ".txt")
_DELIMITERS = "\t;,"  # a comma comes last, since it may be a decimal mark

_Row = tuple[int, list[str]]  # line number and cells


@dataclass(frozen=True)
class Table:
    """Stripped cells, header first. When `turned`, its rows are the file's columns."""

    path: Path
    cells: Texts
    delimiter: str
    lines: list[int]  # where the file has each row and column that was kept, from 1
    columns: list[int]
    turned: bool = False

    @property
    def header(self) -> list[str]:
        return self.cells[0].tolist()

    @property
    def body(self) -> Texts:
        return self.cells[1:]

    def turn(self) -> "Table":
        return replace(self, cells=self.cells.T, turned=not self.turned)

    def place(self, row: int, column: int) -> str:
        """Where `body[row, column]` stands in the file."""
        down, across = (column, row + 1) if self.turned else (row + 1, column)
        name = f" ({self.cells[0, column]!r})" if self.cells[0, column] else ""
        line, cell = f"line {self.lines[down]}", f"column {self.columns[across]}"
        return f"{self.path}, " + (
            f"{line}{name}, {cell}" if self.turned else f"{line}, {cell}{name}"
        )


def read_table(path: Path, names: Collection[str]) -> Table:
    """Read the table in a file. A line that holds one of `names` is never taken for a title."""
    lines = io.StringIO(_read_text(path), newline=None).readlines()
    delimiter = max(_DELIMITERS, key=lambda candidate: _agreement(lines, candidate))
    try:
        rows = list(_split(lines, delimiter))
    except csv.Error as error:
        raise DataError(f"{path}, {error}. Check the quotation marks from there on.") from None
    rows = _rectangle(path, rows, names)
    cells = np.array([row for _, row in rows], dtype=object)
    filled = [column for column in range(cells.shape[1]) if any(cells[:, column])]
    line_numbers = [line for line, _ in rows]
    return Table(path, cells[:, filled], delimiter, line_numbers, [at + 1 for at in filled])


def _read_text(path: Path) -> str:
    name = path.name.lower()
    try:
        if not path.is_file():
            problem = "is a folder, not a file" if path.is_dir() else "does not exist"
            raise DataError(f"{path} {problem}. Check the path.")
        if not name.removesuffix(".gz").endswith(_SUFFIXES):
            raise DataError(
                f"{path} is not named like a table. Save it as CSV or TSV, with a name that ends "
                "in .csv, .tsv or .txt, followed by .gz if it is gzipped."
            )
        with gzip.open(path) if name.endswith(".gz") else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path} cannot be read: {error}. Check or replace the file.") from None
    if len(content) > MAX_BYTES:
        raise DataError(
            f"{path} holds more than {MAX_BYTES:,} bytes of text, the limit for a table. "
            "Load it in Python, and pass it as an array."
        )
    remedy = "Save it as CSV in the UTF-8 encoding; if it is gzipped, end its name with .gz."
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DataError(f"{path}, line {line}: this is not UTF-8 text. {remedy}") from None
    if "\0" in text:
        raise DataError(f"{path} holds zero bytes, so it is not a table in UTF-8. {remedy}")
    return text


def _split(lines: Iterable[str], delimiter: str) -> Iterator[_Row]:
    """The rows that are not empty."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: {error}") from None


def _agreement(lines: list[str], delimiter: str) -> int:
    """How many of the first rows this delimiter cuts into the same number of cells."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        for _, row in islice(_split(lines, delimiter), 30):
            if len(row) > 1:
                widths[len(row)] += 1
    return max(widths.values(), default=0)


def _extent(row: list[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return len(row) - next(count for count, cell in enumerate(reversed(row)) if cell)


def _rectangle(path: Path, rows: list[_Row], names: Collection[str]) -> list[_Row]:
    """Drop titles and padding, complete R's short header, and refuse rows that do not fit."""
    if len(rows) < 2:
        raise DataError(f"{path} has no data. It needs a header, and rows below it.")
    usual = Counter(len(row) for _, row in reversed(rows)).most_common(1)[0][0]
    if usual == 1:
        raise DataError(
            f"{path} has only one column. Separate its cells with commas, tabs or semicolons."
        )
    width = max(_extent(row) for _, row in rows if len(row) == usual)
    titles = takewhile(
        lambda row: 2 * _extent(row[1]) <= width and not any(name in row[1] for name in names), rows
    )
    (header_line, header), *body = rows[len(list(titles)) :]
    if not body:
        raise DataError(f"{path} has no data below its header, on line {header_line}. Add some.")
    if len(header) == width - 1:
        header = ["", *header]  # R gives the column of row names no header cell
    rows = [(header_line, header), *body]
    for line, row in rows:
        if not _extent(row) <= width <= len(row):
            raise DataError(
                f"{path}, line {line}: this line, which starts with {row[0][:40]!r}, has "
                f"{len(row)} cells, but most have {usual}. Correct it, or remove it if it is a "
                "title or a note. A cell that holds the separator needs quotation marks."
            )
    return [(line, row[:width]) for line, row in rows]
