"""`fsdask.compact`: merging an archive's parts, and freeing what no query can show any more."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from os import PathLike

from fsdask.archive.end_of_run import publish_and_end, resumed_publisher
from fsdask.archive.log import entries
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.entries import Entry
from fsdask.archive.log.state import LogState
from fsdask.archive.maintenance.needed_records import (
    RecordFilter,
    holds_records,
    model_keys,
    needed_owners,
)
from fsdask.archive.maintenance.verify import describe_damage
from fsdask.archive.opening import open_to_change
from fsdask.archive.parts import Part, largest_extent, load_arrays, new_part
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER
from fsdask.archive.repacking import SMALL_PACK_BYTES, Repacker, Succession
from fsdask.archive.storage.locations import open_storage
from fsdask.errors import ArchiveError
from fsdask.record_columns import Columns, concatenate

_MERGED_PART_BYTES = 4 * 2**20  # a part is read whole, so it is kept small
_OWN_FILE = re.compile(r"parts/[0-9a-f]{32}\.(pack|npz)|(parts|log)/\.[0-9a-f]{32}")


def compact(archive: str | PathLike[str], *, minimal: bool = False) -> None:
    """Make an archive smaller and quicker to read, without changing any query's answer.

    Small files are merged. The data and results of replaced and dropped labels are deleted for
    good. It is safe to kill, and calling it again finishes the job.

    Parameters
    ----------
    archive : str or path
        The archive's folder or URL.
    minimal : bool, default False
        Also remove each dataset's group from results.zarr, and keep it out in later runs. Queries
        then read the parts instead. `verify` with `repair=True` restores the groups.

    Returns
    -------
    None
        The archive is changed in place.

    Raises
    ------
    ArchiveError
        If a run is writing to the archive, or a part is damaged.

    Examples
    --------
    >>> import fsdask
    >>> fsdask.merge(["wine-results"], "compact-results")
    >>> fsdask.compact("compact-results", minimal=True)
    >>> fsdask.verify("compact-results")
    []
    """
    log = open_to_change(archive)
    storage = log.storage
    # Listed before the first entry. A writer that sees that entry writes any unlisted pack again.
    files_before = [*storage.sizes("parts"), *storage.sizes("log")]

    def changes() -> Entry:
        _refuse_live_runs(log)
        return {"repacked": {}, "extends_groups": True, "minimal": minimal or log.is_minimal}

    with LogAppender(log) as appender:
        appender.begin({"compacted": True}, changes)
        log.checkpoint()  # with the one at the end, it lets all earlier entries be pruned
        repacker = Repacker(appender, since=log.activity[appender.run].first)
        needed = needed_owners(log)
        repacker.remove(list(_needless_parts(log, needed)))
        repacker.replace(each for item in needed.items() for each in _merged(log, *item))
        repacker.move_out_of(_wasteful_packs(log))
        _refuse_damage(log)
        in_use = {part.path for part in log.listed if part.name not in log.lost}
        storage.delete([f for f in files_before if _OWN_FILE.fullmatch(f) and f not in in_use])
        publisher = resumed_publisher(log)
        publisher.remove_strays()
        publish_and_end(appender, publisher)
        log.checkpoint()


def footprint(archive: str | PathLike[str]) -> tuple[int, int]:
    """The number of an archive's files, and their bytes."""
    storage = open_storage(archive)
    entries.require(storage)
    sizes = [
        n for folder in ("log", "parts", RESULTS_FOLDER) for n in storage.sizes(folder).values()
    ]
    return len(sizes), sum(sizes)


def _refuse_live_runs(log: LogState) -> None:
    for run in log.live_runs().values():
        raise ArchiveError(
            f"{log.storage.location} is in use by a run on {run.process['host']}, which last "
            f"wrote {run.silent_seconds:.0f} s ago. Compact it when 'fsdask status' shows no run."
        )


def _refuse_damage(log: LogState) -> None:
    """Stop before deleting a file that the user may yet restore, or has just restored."""
    faults = describe_damage(log) or [f"{part.path} is back." for part in log.found.values()]
    if faults:
        raise ArchiveError(
            f"{log.storage.location}: {faults[0]} Run 'fsdask verify' with --repair, and then "
            "compact it again."
        )


def _needless_parts(log: LogState, needed: dict[str, set[str] | None]) -> Iterator[Part]:
    for owner in log.owners():
        if owner not in needed:
            yield from log.parts(owner)
        elif owner.startswith("data/"):  # two writers may each have stored it
            yield from [part for part, _ in log.contents(owner)][1:]


def _merged(log: LogState, owner: str, splits: set[str] | None) -> Iterator[Succession]:
    """An owner's needed records in fewer parts, in their order. Other parts stay as they are."""
    if not holds_records(owner):
        return
    record_filter = RecordFilter()
    group: list[tuple[Part, Columns]] = []
    size = 0
    is_filtered = False
    for part, content in log.contents(owner):
        _refuse_damage(log)
        stored = load_arrays(content)
        columns = record_filter.needed(stored, splits, model_keys(log))
        if size + len(content) > _MERGED_PART_BYTES or not _fits(group, columns):
            if len(group) > 1 or is_filtered:
                yield _joined(group)
            group, size, is_filtered = [], 0, False
        group.append((part, columns))
        size += len(content)
        is_filtered |= columns is not stored
    if len(group) > 1 or is_filtered:
        yield _joined(group)


def _fits(group: list[tuple[Part, Columns]], columns: Columns) -> bool:
    """Whether the records have the same fields. Those of an earlier release may have fewer."""
    own = _scalar_fields(columns)
    earlier = (_scalar_fields(each) for _, each in group)
    return all(own[table] == each[table] for each in earlier for table in own.keys() & each.keys())


def _scalar_fields(columns: Columns) -> dict[str, set[str]]:
    names = set(columns)
    fields: dict[str, set[str]] = {}
    for name in names:
        if not name.endswith(".lengths") and f"{name}.lengths" not in names:
            fields.setdefault(name.partition(".")[0], set()).add(name)
    return fields


def _joined(group: list[tuple[Part, Columns]]) -> Succession:
    parts = [part for part, _ in group]
    pieces = [{name: each[name] for name in each if name != "owner"} for _, each in group]
    # The extent stays, even if its records go, so that results.zarr keeps its shape.
    new = new_part(parts[0].owner, concatenate(pieces), largest_extent(parts))
    return parts, replace(new, entry=parts[-1].entry)


def _wasteful_packs(log: LogState) -> set[str]:
    """Those that are small, or hold bytes that no part uses."""
    sizes = log.storage.sizes("parts")
    used: Counter[str] = Counter()
    for part in log.listed:
        if part.name not in log.lost:
            used[part.path] += part.size or sizes.get(part.path, 0)
    small = {path for path, size in used.items() if size < SMALL_PACK_BYTES}
    sparse = {path for path, size in used.items() if size != sizes.get(path)}
    return small | sparse if sparse or len(small) > 1 else set()
