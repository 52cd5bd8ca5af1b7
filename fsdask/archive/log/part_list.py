"""The parts that the log lists: whose they are, where they lie, and which are lost."""

from collections.abc import Iterator
from typing import Any

from fsdask.archive.log.entries import Entry
from fsdask.archive.parts import Part


class PartList:
    def __init__(self) -> None:
        self.by_owner: dict[str, list[Part]] = {}  # oldest first
        self.lost: set[str] = set()  # the names of those that are known to be bad
        self.last_change: dict[str, int] = {}  # the last entry that changed an owner's records

    def __iter__(self) -> Iterator[Part]:
        return iter([part for own in list(self.by_owner.values()) for part in own])

    def apply(self, entry: Entry, number: int) -> None:
        for fields in entry.get("parts", ()):
            part = Part(**{"file": f"{fields['name']}.npz"} | fields | {"entry": number})
            self.by_owner.setdefault(part.owner, []).append(part)
            self.last_change[part.owner] = number
        for name, owner in entry.get("lost", {}).items():
            self.lost.add(name)
            self.last_change[owner] = number
        for name, owner in entry.get("found", {}).items():
            self.lost.discard(name)
            self.last_change[owner] = number
        for owner, successors in entry.get("repacked", {}).items():
            self._repack(owner, successors)

    def _repack(self, owner: str, successors: dict[str, dict[str, Any] | None]) -> None:
        """Put each named part's successor in its place, or remove it if it has none."""
        kept = []
        for part in self.by_owner.get(owner, ()):
            if part.name not in successors:
                kept.append(part)
            elif fields := successors[part.name]:
                kept.append(Part(**fields))
            else:
                self.lost.discard(part.name)
        self.by_owner[owner] = kept
        if not kept:
            del self.by_owner[owner]
            self.last_change.pop(owner, None)

    def as_json(self) -> dict[str, Any]:
        return {
            "parts": [vars(part) for part in self],
            "lost": sorted(self.lost),
            "last_change": self.last_change,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "PartList":
        parts = cls()
        for fields in stored["parts"]:
            parts.by_owner.setdefault(fields["owner"], []).append(Part(**fields))
        parts.lost = set(stored["lost"])
        parts.last_change = stored["last_change"]
        return parts
