"""A cache of limited size for what queries have read or computed."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")
_MOST_BYTES = 400 * 2**20


class QueryCache:
    """Drops the least recently used values when it is full. The newest value always stays."""

    def __init__(self) -> None:
        self._values: dict[Hashable, tuple[Any, int]] = {}  # in order of use, with their bytes
        self._n_bytes = 0

    def get(
        self, key: Hashable, compute: Callable[[], Value], n_bytes: Callable[[Value], int]
    ) -> Value:
        """The value of a key, computed if it is not cached. `n_bytes` estimates a value's size."""
        entry = self._values.pop(key, None)
        if entry is None:
            value = compute()
            entry = value, n_bytes(value)
            self._n_bytes += entry[1]
        while self._values and self._n_bytes > _MOST_BYTES:
            self._n_bytes -= self._values.pop(next(iter(self._values)))[1]
        self._values[key] = entry
        return entry[0]
