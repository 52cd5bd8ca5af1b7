"""Telling a chunk that has no values from one that was removed after the archive was opened.

Zarr stores no chunk that holds only fill values, so a missing one reads as missing results. But
compaction and migration remove chunks too. They first write a root that no longer refers to them.
"""

import json
from collections.abc import Mapping
from typing import Any

from zarr.abc.store import RangeByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import WrapperStore

from fsdask.archive.published.zarr_metadata import Metadata
from fsdask.errors import ArchiveError

_HEAD = 256  # bytes of the root, enough for its format and the log entries that it covers


def changed_while_reading(location: str) -> ArchiveError:
    return ArchiveError(
        f"{location} was compacted or rewritten while it was being read. "
        "Open it again, or repeat the query."
    )


class GuardedStore(WrapperStore[Store]):
    """Raises an error for a missing chunk of an array that has been removed or laid out anew."""

    def __init__(self, store: Store, location: str, members: Mapping[str, Metadata]) -> None:
        """`members` is the consolidated metadata of the root, as it was when it was opened."""
        super().__init__(store)
        self._location = location
        self._members = members
        self._head: bytes | None = None  # of the root that was last looked at
        self._gone: tuple[str, ...] = ()  # the folders of the arrays that it no longer has

    async def get(self, key: str, prototype: BufferPrototype, byte_range: Any = None) -> Any:
        chunk = await self._store.get(key, prototype, byte_range)
        if chunk is not None:
            return chunk
        head = await self._store.get("zarr.json", prototype, RangeByteRequest(0, _HEAD))
        if head is None or head.to_bytes() != self._head:
            self._look_at(await self._store.get("zarr.json", prototype))
            chunk = await self._store.get(key, prototype, byte_range)  # a repair may restore it
        if key.startswith(self._gone):
            raise changed_while_reading(self._location)
        return chunk

    def _look_at(self, root: Buffer | None) -> None:
        if root is None:
            raise changed_while_reading(self._location)
        content = root.to_bytes()
        now = json.loads(content)["consolidated_metadata"]["metadata"]
        self._gone = tuple(
            f"{path}/"
            for path, before in self._members.items()
            if before["node_type"] == "array" and _layout(before) != _layout(now.get(path, {}))
        )
        self._head = content[:_HEAD]


def _layout(array: Metadata) -> tuple[Any, Any]:
    return array.get("chunk_grid"), array.get("chunk_key_encoding")
