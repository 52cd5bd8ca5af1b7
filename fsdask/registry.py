"""Where selectors, measures, classifiers, schemes and datasets declare their names, once."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from fsdask.errors import FsdaskError, unknown_name

Entry = TypeVar("Entry")


class Registry(Generic[Entry]):
    """Entries by name, in order of declaration. An unknown name raises `error`."""

    def __init__(self, kind: str, error: type[FsdaskError]) -> None:
        self._kind = kind
        self._error = error
        self._entries: dict[str, Entry] = {}

    def add(self, name: str, entry: Entry, replace: bool = False) -> None:
        if name in self._entries and not replace:
            raise ValueError(f"{self._kind} {name!r} is declared twice")
        self._entries[name] = entry

    def __getitem__(self, name: str) -> Entry:
        if name not in self:
            raise self._error(unknown_name(self._kind, name, self))
        return self._entries[name]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def values(self) -> list[Entry]:
        return list(self._entries.values())


def summary(documented: object) -> str:
    """The first line of a docstring, which is what listings show."""
    return (documented.__doc__ or "").strip().partition("\n")[0]
