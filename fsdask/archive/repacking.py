"""Moving parts to new packs, in steps that are each safe against a kill.

A step writes a pack, then logs what it stands for, and only then deletes the packs that it emptied.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.entries import Entry
from fsdask.archive.log.state import LogState
from fsdask.archive.packs import PACK_BYTES, in_packs, write_pack
from fsdask.archive.parts import NewPart, Part
from fsdask.errors import FsdaskError, RunError

SMALL_PACK_BYTES = PACK_BYTES // 2
SMALL_PACKS_WORTH_TIDYING = 8
# A run tidies no more than this, so that it ends promptly in any archive.
_TIDIED_BYTES = 2 * PACK_BYTES
_TIDIED_FILES = 2000

Succession = tuple[list[Part], NewPart]  # parts of one owner, and the one that takes their place


class Repacker:
    """It stops with a RunError if another run writes, as that run may rely on what would go."""

    def __init__(self, appender: LogAppender, since: int) -> None:
        """`since` is the length of the log when the changes were decided."""
        self._appender = appender
        self._log = appender.log
        self._since = since

    def remove(self, parts: list[Part]) -> None:
        if parts:
            self._commit([(part, None) for part in parts])

    def replace(self, successions: Iterable[Succession]) -> None:
        predecessors: dict[str, list[Part]] = {}

        def new_parts() -> Iterator[NewPart]:
            for old, new in successions:
                predecessors[new.name] = old
                yield new

        for pack in in_packs(new_parts()):
            changes: list[tuple[Part, Part | None]] = []
            for placed in write_pack(self._log.storage, pack):
                first, *rest = predecessors.pop(placed.name)
                changes += [(first, placed), *((part, None) for part in rest)]
            self._commit(changes)

    def move_out_of(self, paths: Collection[str]) -> None:
        """Copy the intact parts of some packs, byte for byte, into as few as possible."""
        log = self._log
        parts = [part for part in log.listed if part.path in paths and part.name not in log.lost]
        self.replace(
            ([part], NewPart(part.owner, content, part.extent, part.sha256, part.name, part.entry))
            for part, content in log.contents_of(parts)
        )

    def _commit(self, changes: list[tuple[Part, Part | None]]) -> None:
        log = self._log
        repacked: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for old, new in changes:
            repacked[old.owner][old.name] = new and vars(new)

        def entry() -> Entry | None:
            others = (each for run, each in log.activity.items() if run != self._appender.run)
            return (
                None if any(each.last >= self._since for each in others) else {"repacked": repacked}
            )

        if not self._appender.append(entry):
            log.storage.delete(list({new.path for _, new in changes if new}))
            raise RunError(
                f"another run has written to {log.storage.location}, so compacting it has stopped. "
                "Nothing is lost. Compact it again when no run is writing."
            )
        with log.lock:
            in_use = {part.path for part in log.listed}
        log.storage.delete(list({old.path for old, _ in changes} - in_use))


def tidy(appender: LogAppender) -> None:
    """Join small packs, so that the requests that read an archive do not grow with its runs."""
    log = appender.log
    since = log.length
    if log.live_runs().keys() - {appender.run}:
        return  # the last of them does it
    with suppress(OSError, FsdaskError):  # the archive is whole without it
        Repacker(appender, since).move_out_of(_worth_joining(log))


def _worth_joining(log: LogState) -> set[str]:
    """The smallest packs, if there are enough small ones."""
    paths = {part.path for part in log.listed if part.name not in log.lost}
    if len(paths) < SMALL_PACKS_WORTH_TIDYING:
        return set()
    sizes = log.storage.sizes("parts")
    small = [path for path in paths if sizes.get(path, SMALL_PACK_BYTES) < SMALL_PACK_BYTES]
    if len(small) < SMALL_PACKS_WORTH_TIDYING:
        return set()
    chosen = set()
    total = 0
    for path in sorted(small, key=sizes.__getitem__)[:_TIDIED_FILES]:
        total += sizes[path]
        if total <= _TIDIED_BYTES:
            chosen.add(path)
    return chosen
