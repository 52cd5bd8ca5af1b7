"""Working out which files of results.zarr the log has changed, and what they must hold."""

import json
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from fsdask.archive.log.state import LogState
from fsdask.archive.parts import data_owner
from fsdask.archive.published.chunks import Chunk, Grid, Piece, Position, has_same_chunks
from fsdask.archive.published.part_tables import PartTables
from fsdask.archive.published.planned_cells import DatasetPlans, Row
from fsdask.archive.published.records_to_arrays import StoredSplits, StoredTrials
from fsdask.archive.published.variables import (
    DATA,
    DETAILS,
    PERMUTED_INPUTS,
    RESULTS,
    SPLITS,
    Variable,
)
from fsdask.archive.published.zarr_metadata import EMPTY_GROUP, Group, Layout, Metadata
from fsdask.arrays import Mask


@dataclass(frozen=True)
class Published:
    """What results.zarr is known to hold."""

    covered: int = 0  # how many log entries
    members: dict[str, Metadata] = field(default_factory=dict)  # metadata by path
    lost: frozenset[str] = frozenset()  # the parts that were lost then
    in_doubt: bool = False  # whether an unfinished pass may have written what changed since


class Document(NamedTuple):
    path: str  # of the group or array; empty for the root
    metadata: Metadata

    @property
    def file(self) -> str:
        return f"{self.path}/zarr.json" if self.path else "zarr.json"

    def content(self) -> bytes:
        return json.dumps(self.metadata).encode()


File = Chunk | Document
_Found = dict[Row, StoredTrials]


class _Change(NamedTuple):
    """What has changed in a row. The masks are by (repeat, fold)."""

    values: Mask
    status: Mask
    reference: bool


class ChangedFiles:
    """The files in which results.zarr differs from what is published, one at a time.

    It reads only the parts that those files are made from.
    """

    def __init__(self, log: LogState, tables: PartTables, published: Published) -> None:
        self._log = log
        self._tables = tables
        self._published = published

    def below_root(self, layout: Layout) -> Iterator[File]:
        """All but the root's own document."""
        root = layout.root
        n_datasets, n_algorithms, *_ = _tile_shape(_grid(root, each) for each in RESULTS)
        # The root's chunks follow the groups of their datasets, whose parts are still cached then.
        for start in range(0, len(layout.datasets), n_datasets):
            datasets = layout.datasets[start : start + n_datasets]
            rows: dict[Position, Row] = {}
            for index, each in enumerate(datasets, start):
                rows |= {(index, row.position): row for row in each.plans.rows}
            # A tile's rows are in memory together anyway, so that many are kept for the root.
            found: _Found | None = {} if len(rows) <= n_datasets * n_algorithms else None
            for each in datasets:
                if each.group:
                    yield from self.of_group(each.group, each.plans, found)
                if each.permuted:
                    yield from self.of_group(each.permuted, each.plans)
            yield from self._results(root, rows, found)
        replaced = self._log.last_replacement >= self._published.covered
        yield from self._labels(root, all_of_them=replaced or self._published.in_doubt)
        yield from self._array_documents(root, self._published.in_doubt)
        for folder in layout.folders:
            if folder not in self._published.members:
                yield Document(folder, EMPTY_GROUP)

    def of_group(
        self, group: Group, plans: DatasetPlans, found: _Found | None = None
    ) -> Iterator[File]:
        """Those of a dataset's group, or of that of its permutations."""
        permuted = "permutation" in group.lengths
        rows: dict[Position, Row]
        if permuted:
            rows = {(row.permutation or 0, row.position): row for row in plans.permuted_rows}
        else:
            rows = {(row.position,): row for row in plans.rows}
            yield from self._data(group, plans)
        yield from self._splits(group, plans, permuted)
        touched = yield from self._results(group, rows, found)
        touched |= self._log.changed_since(plans.splits_owner(permuted), self._published.covered)
        touched |= self._log.axes.last_change[plans.dataset.label] >= self._published.covered

        doubtful = touched and self._published.in_doubt
        yield from self._labels(group, all_of_them=doubtful)
        documents = list(self._array_documents(group, doubtful))
        yield from documents
        absent = (each.name for each in DETAILS if each.name not in group.arrays)
        if documents or any(group.path_of(name) in self._published.members for name in absent):
            yield Document(group.path, group.metadata(group.arrays))

    def _since(self, group: Group, name: str) -> int:
        """The first log entry that an array's chunks do not show yet."""
        stored = self._published.members.get(group.path_of(name))
        return self._published.covered if has_same_chunks(group.arrays[name], stored) else 0

    def _is_reshaped(self, group: Group, name: str) -> bool:
        return self._published.members.get(group.path_of(name)) != group.arrays[name]

    def _labels(self, group: Group, all_of_them: bool) -> Iterator[Chunk]:
        for each, values in group.coordinates.items():
            if all_of_them or self._is_reshaped(group, each.name):
                dtype = object if each.dtype == "string" else each.dtype
                yield from _grid(group, each).cut(np.array(values, dtype=dtype))

    def _array_documents(self, group: Group, all_of_them: bool) -> Iterator[Document]:
        for name, metadata in group.arrays.items():
            if all_of_them or self._is_reshaped(group, name):
                yield Document(group.path_of(name), metadata)

    def _data(self, group: Group, plans: DatasetPlans) -> Iterator[Chunk]:
        owner = data_owner(plans.dataset.about["data_key"])
        changed = [
            each
            for each in group.held(DATA)
            if self._log.changed_since(owner, self._since(group, each.name))
        ]
        arrays = next(self._log.read(owner), None) if changed else None
        if arrays is None:
            return
        for each in changed:
            chunks = _grid(group, each).cut(arrays[each.name])
            yield from (chunk for chunk in chunks if chunk.values is not None)

    def _splits(self, group: Group, plans: DatasetPlans, permuted: bool) -> Iterator[Chunk]:
        covered = self._published.covered
        is_new = self._log.changed_since(plans.splits_owner(permuted), covered)
        is_new |= plans.has_more_splits_since(covered)  # another label may have stored them
        variables = group.held(PERMUTED_INPUTS if permuted else SPLITS)
        changed = [each for each in variables if is_new or self._is_reshaped(group, each.name)]
        if not changed:
            return
        splits = StoredSplits(self._tables, plans, permuted)
        for each in changed:
            grid = _grid(group, each)
            for position in grid.positions():
                region = grid.region(position)
                if permuted:
                    values = splits.values(each, region, grid.lengths)
                else:
                    values = splits.values(each, (slice(1), *region), grid.lengths)[0]
                yield grid.chunk(position, [((), values)])

    def _results(
        self, group: Group, rows: dict[Position, Row], found: _Found | None
    ) -> Generator[Chunk, None, bool]:
        """The chunks of results that have changed. Return whether any row has.

        `rows` are given by their indices on the arrays' first axes. Their records are taken from
        `found` and added to it, if it is given.
        """
        variables = group.held((*DETAILS, *RESULTS))
        grids = {each: _grid(group, each) for each in variables}
        since = {each: self._since(group, each.name) for each in variables}
        tile_shape = _tile_shape(grids.values())
        tiles: defaultdict[Position, dict[Position, Row]] = defaultdict(dict)
        for index, row in rows.items():
            tiles[_chunk_of(index, tile_shape)][index] = row

        touched = False
        splits_of = cache(partial(StoredSplits, self._tables))
        for tile_rows in tiles.values():
            tile = _Tile(self._tables, tile_rows, splits_of, {} if found is None else found)
            changes = {entry: self._changes(tile, entry) for entry in set(since.values())}
            touched |= any(changes.values())
            wanted = [
                (each, position)
                for each, grid in grids.items()
                for position in _changed_chunks(each, grid, changes[since[each]])
            ]
            # Chunks of the same splits are made together, as they need the same parts.
            wanted.sort(key=lambda pair: _corner(grids[pair[0]], pair[1]))
            for each, position in wanted:
                yield grids[each].chunk(position, tile.pieces(each, grids[each], position))
        return touched

    def _changes(self, tile: "_Tile", since: int) -> dict[Position, _Change]:
        changes = {index: self._change(tile, row, since) for index, row in tile.rows.items()}
        return {index: each for index, each in changes.items() if each}

    def _change(self, tile: "_Tile", row: Row, since: int) -> _Change | None:
        log = self._log
        has_new_parts = any(log.changed_since(owner, since) for owner in row.owners)
        has_records = any(log.parts(owner) for owner in row.owners)
        has_new_parts |= has_records and log.changed_since(row.splits_owner, since)
        if self._is_replaced(row, since) or (has_new_parts and self._may_lose_values(since)):
            extent = (row.of_dataset.most(what, row.ever) for what in ("repeats", "folds"))
            everywhere = np.ones(tuple(extent), dtype=bool)
            return _Change(everywhere, everywhere, True)
        if not row.current or not (has_new_parts or row.current[-1].entry >= since):
            return None
        cells = row.cells
        replanned = np.repeat(cells.entries[:, np.newaxis] >= since, cells.n_folds, axis=1)
        if not has_new_parts and not replanned.any():
            return None
        if not has_records:
            return _Change(np.zeros_like(replanned), replanned, False)
        changed, reference = tile.trials(row).changed_since(since)
        return _Change(changed, changed | replanned, reference)

    def _is_replaced(self, row: Row, since: int) -> bool:
        """Whether one of a row's labels may have been replaced or dropped since that entry."""
        log = self._log
        if log.last_replacement < since:
            return False
        labels = {label for plan in row.ever for label in plan.classifiers}
        models = (log.bindings["classifier"][label] for label in labels)
        bindings = row.of_dataset.dataset, row.algorithm, *models
        return any(since <= each.entry <= log.last_replacement for each in bindings)

    def _may_lose_values(self, since: int) -> bool:
        """Whether records may have been lost or found, which does not show where they were."""
        lost_then = self._published.lost if since else frozenset()
        return self._published.in_doubt or self._log.lost != lost_then


class _Tile:
    """Rows that share chunks. The records of each are found when they are first needed."""

    def __init__(
        self,
        tables: PartTables,
        rows: dict[Position, Row],
        splits_of: Callable[[DatasetPlans, bool], StoredSplits],
        found: _Found,
    ) -> None:
        self.rows = rows
        self._tables = tables
        self._splits_of = splits_of
        self._found = found

    def trials(self, row: Row) -> StoredTrials:
        if row not in self._found:
            splits = self._splits_of(row.of_dataset, row.permutation is not None)
            self._found[row] = StoredTrials(self._tables, row, splits)
        return self._found[row]

    def pieces(self, variable: Variable, grid: Grid, position: Position) -> Iterator[Piece]:
        """What each row has in a chunk."""
        region = grid.region(position)
        for index, row in self.rows.items():
            spans = list(zip(index, region, strict=False))
            if row.current and all(span.start <= at < span.stop for at, span in spans):
                values = self.trials(row).values(variable, region[len(index) :], grid.lengths)
                yield tuple(at - span.start for at, span in spans), values


def _grid(group: Group, variable: Variable) -> Grid:
    return Grid(group.path_of(variable.name), group.arrays[variable.name])


def _tile_shape(grids: Iterable[Grid]) -> list[int]:
    """That of the smallest block of rows that no chunk reaches beyond."""
    shapes = (grid.chunk_shape for grid in grids)
    return [max(lengths) for lengths in zip(*shapes, strict=False)]


def _chunk_of(index: Iterable[int], chunk_shape: list[int]) -> Position:
    return tuple(at // length for at, length in zip(index, chunk_shape, strict=False))


def _changed_chunks(
    variable: Variable, grid: Grid, changes: dict[Position, _Change]
) -> Iterator[Position]:
    starts = set()
    for index, change in changes.items():
        of_row = _chunk_of(index, grid.chunk_shape)
        if "repeat" in variable.dims:
            changed = change.status if variable.name == "status" else change.values
            repeats, folds = np.nonzero(changed)
            n_repeats, n_folds = grid.chunk_shape[len(index) : len(index) + 2]
            chunks = zip((repeats // n_repeats).tolist(), (folds // n_folds).tolist(), strict=True)
            starts |= {(*of_row, *each) for each in set(chunks)}
        elif change.reference:
            starts.add(of_row)
    for start in sorted(starts):
        yield from grid.positions(start)


def _corner(grid: Grid, position: Position) -> list[int]:
    """Where a chunk starts, as far as the repeat."""
    starts = dict(zip(grid.lengths, grid.region(position), strict=True))
    dims = "dataset", "permutation", "algorithm", "repeat"
    return [starts[dim].start for dim in dims if dim in starts]
