"""An archive's log as far as it has been read, and the content of the parts that it lists."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fsdask.archive.log import entries
from fsdask.archive.log.summary import Summary, checksum_of
from fsdask.archive.log.unread import fetch_unread
from fsdask.archive.packs import PackReader
from fsdask.archive.part_members import Member
from fsdask.archive.parts import (
    Arrays,
    Part,
    PermutedSplitRecord,
    SplitRecord,
    decode_permuted_splits,
    decode_splits,
    effects_owner,
    is_intact,
    load_arrays,
    permutations_owner,
    results_owner,
    splits_owner,
)
from fsdask.archive.storage.folder import Storage
from fsdask.errors import ArchiveError
from fsdask.record_columns import decode_records
from fsdask.records import Record


class LogState(Summary):
    def __init__(self, storage: Storage) -> None:
        super().__init__()
        self.storage = storage
        self.lock = threading.RLock()  # held while it changes
        self.newest_checkpoint = 0  # when it last looked
        self.damaged: dict[str, Part] = {}  # found so by this reader and not yet lost, by name
        self.found: dict[str, Part] = {}  # lost, but seen intact by this reader
        self._packs = PackReader(storage)
        self._no_replacement_before = 0  # among the unread entries, so each is fetched only once
        self._latest: LogState | None = None  # read further, to follow parts that have moved

    def __reduce__(self) -> tuple[type["LogState"], tuple[Storage], dict[str, object]]:
        return LogState, (self.storage,), self.as_json()

    __setstate__ = Summary.restore

    @classmethod
    def open(cls, storage: Storage) -> "LogState":
        """The whole log of an archive, or an empty one where there is room for an archive."""
        log = cls(storage)
        log.refresh()
        if not log.length and entries.exists(storage):
            log.refresh()
        return log

    @classmethod
    def of_archive(cls, storage: Storage) -> "LogState":
        """The whole log. A location that holds no archive is refused."""
        log = cls.open(storage)
        if not log.length:
            entries.require(storage)
            log.refresh()
        return log

    def refresh(self) -> None:
        with self.lock:
            unread = fetch_unread(self.storage, self.length)
            if unread.summary is not None:
                self.restore(unread.summary)
            for format, entry in unread.entries:
                self.apply(entry, format)
            self.newest_checkpoint = unread.listing.newest_checkpoint

    def has_grown(self) -> bool:
        """Whether there are entries that have not been read."""
        return entries.list_files(self.storage).length > self.length

    def has_unread_replacement(self) -> bool:
        """Whether an entry that has not been read replaces or drops a label."""
        unread = fetch_unread(self.storage, max(self.length, self._no_replacement_before))
        if unread.summary and unread.summary["last_replacement"] > self.last_replacement:
            return True
        if any(each.entry.get("replaces") for each in unread.entries):
            return True
        self._no_replacement_before = unread.length
        return False

    def try_append(self, entry: entries.Entry) -> bool:
        """Add an entry, unless the log has grown since it was last read. Then catch up instead."""
        with self.lock:
            number = self.length
            if entries.create(self.storage, number, entry):
                listing = entries.list_files(self.storage)
                self.newest_checkpoint = listing.newest_checkpoint
                if number >= listing.kept_from:
                    self.apply(entry)
                    return True
            # The number may have been free only because it was pruned. Or it may have been taken
            # by this very entry, if the store's answer was lost and the request was sent again.
            self.refresh()
            return self.began_as(number + 1, checksum_of(entry))

    def checkpoint(self, after_entries: int = 1) -> None:
        """Write a checkpoint, if there are that many entries since the last."""
        with self.lock:
            if self.length - self.newest_checkpoint >= after_entries:
                entries.write_checkpoint(self.storage, self.length, self.as_json())
                self.newest_checkpoint = self.length

    def contents(self, owner: str) -> Iterator[tuple[Part, bytes]]:
        """An owner's intact parts. One that is missing or damaged is noted and passed over."""
        return self.contents_of(self.parts(owner))

    def contents_of(self, parts: Sequence[Part]) -> Iterator[tuple[Part, bytes]]:
        for part, content in zip(parts, self._packs.read(parts), strict=True):
            if not is_intact(part, content):
                content = None if part.name in self.lost else self._follow(part)
            if content is not None:
                if part.name in self.lost:
                    self.found[part.name] = part
                yield part, content
            elif part.name not in self.lost:
                self.damaged[part.name] = part

    def _follow(self, part: Part) -> bytes | None:
        """The content of a part that is not where it was, if a later entry says where it went."""
        with self.lock:
            self._latest = latest = self._latest or LogState(self.storage)
            while True:
                now = latest._find(part)
                if now is None or now.file == part.file:
                    latest.refresh()
                    now = latest._find(part)
                if now is None:
                    raise ArchiveError(
                        f"{self.storage.location} has been compacted since it was opened. "
                        "Open it again."
                    )
                if now.file == part.file:
                    return None
                [content] = self._packs.read([now])
                if is_intact(now, content):
                    return content
                part = now

    def _find(self, part: Part) -> Part | None:
        return next((each for each in self.parts(part.owner) if each.name == part.name), None)

    def read(self, owner: str) -> Iterator[Arrays]:
        return (load_arrays(content) for _, content in self.contents(owner))

    def read_member(self, part: Part, member: Member) -> Any:
        """One array of a part that was read before, or None if it has been lost since."""
        values = member.decode(self._packs.read_slice(part, member.start, member.stop))
        if values is None:  # the part has moved, or is damaged
            for _, content in self.contents_of([part]):
                return member.decode(content[member.start : member.stop])
        return values

    def records(
        self, data_key: str, algorithm_key: str, skip: Iterable[str] = ()
    ) -> Iterator[Record]:
        for arrays in self.read(results_owner(data_key, algorithm_key)):
            yield from decode_records(arrays, skip)

    def effects(self, data_key: str) -> Iterator[Record]:
        for arrays in self.read(effects_owner(data_key)):
            yield from decode_records(arrays)

    def splits(self, dataset_key: str) -> dict[tuple[int, int], SplitRecord]:
        """By (repeat, fold), with the reference at (-1, -1)."""
        parts = self.read(splits_owner(dataset_key))
        return {(each.repeat, each.fold): each for part in parts for each in decode_splits(part)}

    def permuted_splits(
        self, dataset_key: str
    ) -> defaultdict[int, dict[tuple[int, int], PermutedSplitRecord]]:
        """The same by permutation."""
        splits: defaultdict[int, dict[tuple[int, int], PermutedSplitRecord]] = defaultdict(dict)
        for part in self.read(permutations_owner(dataset_key)):
            for each in decode_permuted_splits(part):
                splits[each.permutation][each.repeat, each.fold] = each
        return splits
