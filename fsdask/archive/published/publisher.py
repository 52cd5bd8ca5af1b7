"""Writing results.zarr from the log and the parts, which is called publishing.

Chunks are written first, then the metadata, and last the root, which says how many log entries are
covered. So a reader that looks in between, or after a crash, at worst sees missing values.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

from zarr.abc.store import Store
from zarr.core.buffer import default_buffer_prototype
from zarr.storage import MemoryStore

from fsdask.archive.log.state import LogState
from fsdask.archive.parts import NewPart
from fsdask.archive.published import strays
from fsdask.archive.published.batched_writes import put, write_files
from fsdask.archive.published.changed_files import ChangedFiles, Document, File, Published
from fsdask.archive.published.chunks import has_same_chunks
from fsdask.archive.published.part_tables import PartTables
from fsdask.archive.published.planned_cells import DatasetPlans
from fsdask.archive.published.root import HAS_STRAYS, LOST_PARTS, read_root, shows_all_of
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER, Layout, group_of
from fsdask.archive.storage.folder import Storage

_MOST_PASSES = 5


class _Outdated(Exception):
    """What a pass has read no longer holds, so the pass must start again."""


class Publisher:
    """Rewrites the files that the log has changed since this publisher's last pass.

    Several runs may publish at once, and one may overwrite newer chunks with older ones. So a
    publisher never skips what another has written: its own next pass puts such chunks right.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._log = LogState(storage)
        self._tables = PartTables(self._log)
        self._published = Published()
        self._is_unfinished = False  # whether a pass is due, even if the log has not grown
        self._has_strays = False  # whether an earlier pass was cut short as it deleted them

    def resume(self) -> None:
        """Carry on from the stored results.zarr, or remove it if it was made from another log."""
        root = read_root(self._storage)
        if root is None:
            return
        self._log.refresh()
        attributes = root["attributes"]
        if not self._log.began_as(attributes["log_entries"], attributes["log_checksum"]):
            self._storage.remove(RESULTS_FOLDER)
            return
        self._published = Published(
            covered=attributes["log_entries"],
            members=root["consolidated_metadata"]["metadata"],
            lost=frozenset(attributes.get(LOST_PARTS, ())),
        )
        self._is_unfinished = not shows_all_of(root, self._log)
        self._has_strays = HAS_STRAYS in attributes

    def preview(self, part: NewPart) -> None:
        """See a part before it is stored. That spares a later pass one of two readings of it."""
        self._tables.preview(part)

    def finish(self, in_doubt_since: int | None) -> bool:
        """Bring results.zarr up to date. Return False if another run keeps adding results.

        What has changed since the entry `in_doubt_since` is written again, as a run that began
        there may have left old chunks over it.
        """
        if in_doubt_since is not None:
            covered = min(self._published.covered, in_doubt_since)
            self._published = replace(self._published, covered=covered, in_doubt=True)
        return any(not self.publish() for _ in range(_MOST_PASSES))

    def publish(self) -> bool:
        """Make one pass. Return whether there was anything to do."""
        while True:
            with suppress(_Outdated):
                return self._publish_once()

    def remove_strays(self) -> None:
        """Publish, and delete every file that results.zarr does not use, temporary ones too."""
        self.publish()
        if self._published.members:
            self._delete_unused(strays.stored_files(self._storage, temporary=True))

    def _publish_once(self) -> bool:
        log, before = self._log, self._published
        log.refresh()
        if log.content_length <= before.covered and not self._is_unfinished:
            return False
        layout = Layout.of(log, log.is_minimal)
        left_over = []
        if self._may_leave_strays(layout):
            left_over = strays.unused(strays.stored_files(self._storage), layout.members)

        self._published = replace(before, in_doubt=True)  # in case the pass is not finished
        files = ChangedFiles(log, self._tables, before).below_root(layout)
        check = partial(self._stop_if_outdated, self._tables.n_failed_reads)
        write_files(self._storage, files, check)
        check()
        self._write_root(layout, has_strays=bool(left_over))
        self._published = Published(log.content_length, layout.members, frozenset(log.lost))
        self._is_unfinished = self._has_strays = bool(left_over)
        if left_over:  # only now, since the last root led readers to them
            self._delete_unused(left_over)
            self._write_root(layout, has_strays=False)
            self._is_unfinished = self._has_strays = False
        return True

    def _may_leave_strays(self, layout: Layout) -> bool:
        published = self._published
        if self._has_strays or not published.members:
            return True
        if self._log.last_replacement >= published.covered:
            return True
        stored = published.members.items()
        return not all(has_same_chunks(each, layout.members.get(path)) for path, each in stored)

    def _stop_if_outdated(self, n_failed_reads: int) -> None:
        """Abandon the pass if, since it began, a label has been replaced or a part has been lost.

        Writing outdated chunks usually only hides new results for a while. After a replacement it
        would show the old results under the label's new meaning. After a loss, cells would
        read as done without their rankings or predictions.
        """
        if self._tables.n_failed_reads > n_failed_reads or self._log.has_unread_replacement():
            raise _Outdated

    def _write_root(self, layout: Layout, has_strays: bool) -> None:
        attributes = dict(layout.root.attributes)
        if self._log.lost:
            attributes[LOST_PARTS] = sorted(self._log.lost)
        if has_strays:
            attributes[HAS_STRAYS] = True
        root = Document("", layout.root.metadata(layout.members) | {"attributes": attributes})
        put(self._storage, f"{RESULTS_FOLDER}/{root.file}", root.content())

    def _delete_unused(self, files: list[str]) -> None:
        members = self._published.members
        files = strays.unused(files, members)
        if files and self._log.has_grown():  # another run may have published some of them since
            latest = LogState.open(self._storage)
            of_latest = Layout.of(latest, latest.is_minimal).members
            files, members = strays.unused(files, of_latest), members | of_latest
        strays.delete(self._storage, files, members)


def in_memory(log: LogState, dataset: str | None, permuted: bool = False) -> Store | None:
    """A dataset's group, that of its permutations, or with None the root, made from the parts.

    The group is at the top of the store, with consolidated metadata. There is none (None) until
    its inputs are stored. The log is taken as it has been read, and nothing is written.
    """
    changed = ChangedFiles(log, PartTables(log), Published())
    if dataset is None:
        layout = Layout.of(log, minimal=True)
        root = Document("", layout.root.metadata(layout.members))
        return _store_of(chain(changed.below_root(layout), [root]), "")
    plans = DatasetPlans.of(log, log.bindings["dataset"][dataset])
    group = group_of(plans, permuted)
    return _store_of(changed.of_group(group, plans), f"{group.path}/") if group else None


def _store_of(files: Iterable[File], prefix: str) -> Store:
    as_buffer = default_buffer_prototype().buffer.from_bytes
    contents = {file.file.removeprefix(prefix): file.content() for file in files}
    stored = {name: as_buffer(content) for name, content in contents.items() if content}
    return MemoryStore(stored, read_only=True)
