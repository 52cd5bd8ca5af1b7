"""Keeping what one query has read or worked out for the next."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")
_MOST_BYTES = 400 * 2**20


class QueryCache:
    """Forgets what was used longest ago, once it holds too much. The newest value always stays."""

    def __init__(self) -> None:
        self._values: dict[Hashable, tuple[Any, int]] = {}  # in order of use, with their bytes
        self._n_bytes = 0

    def get(
        self, key: Hashable, compute: Callable[[], Value], n_bytes: Callable[[Value], int]
    ) -> Value:
        if (entry := self._values.pop(key, None)) is None:
            entry = (value := compute()), n_bytes(value)
            self._n_bytes += entry[1]
        while self._values and self._n_bytes > _MOST_BYTES:
            self._n_bytes -= self._values.pop(next(iter(self._values)))[1]
        self._values[key] = entry
        return entry[0]
