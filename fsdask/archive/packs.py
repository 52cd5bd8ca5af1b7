"""Packs: the files of parts/. Each holds parts end to end, so that an archive has few files."""

import threading
import uuid
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from fsdask.archive.parts import NewPart, Part
from fsdask.archive.storage.folder import Folder, Storage

PACK_BYTES = 16 * 2**20  # a pack is larger only if it holds one large part
# A small part is read with the block around it, as its neighbours are likely to be wanted next.
_SMALL_PART_BYTES = 2**18
_BLOCK_BYTES = 4 * 2**20
_CACHE_BYTES = 48 * 2**20
_READS_AT_ONCE = 8


def in_packs(parts: Iterable[NewPart]) -> Iterator[list[NewPart]]:
    """Divide parts into lists that each fill a pack."""
    pack: list[NewPart] = []
    size = 0
    for part in parts:
        if pack and size + len(part.content) > PACK_BYTES:
            yield pack
            pack, size = [], 0
        pack.append(part)
        size += len(part.content)
    if pack:
        yield pack


def write_pack(storage: Storage, parts: Sequence[NewPart]) -> list[Part]:
    """Write one pack. It is no part of the archive until the log lists what this returns."""
    file = f"{uuid.uuid4().hex}.pack"
    placed = []
    offset = 0
    for new in parts:
        size = len(new.content)
        placed.append(
            Part(new.name, new.sha256, new.owner, new.extent, file, offset, size, new.entry)
        )
        offset += size
    storage.put(placed[0].path, b"".join(each.content for each in parts), durable=True)
    return placed


class _Request(NamedTuple):
    path: str
    start: int
    stop: int | None  # None for a whole file
    is_block: bool = False


class PackReader:
    """Reads parts with few requests, and several at once, since an object store answers slowly."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._blocks: OrderedDict[_Request, bytes] = OrderedDict()  # least recently used first
        self._cached_bytes = 0
        self._lock = threading.Lock()

    def read(self, parts: Sequence[Part]) -> Iterator[bytes | None]:
        """The bytes where each part should be, or None if its pack is missing."""
        for batch in _batches(parts):
            fetched = self._fetch_all(list(dict.fromkeys(map(_request_for, batch))))
            for part in batch:
                request = _request_for(part)
                content = fetched[request]
                if content is not None and part.size is not None:
                    start = part.offset - request.start
                    content = content[start : start + part.size]
                yield content

    def read_slice(self, part: Part, start: int, stop: int) -> bytes | None:
        """Some of those bytes of one part."""
        if _request_for(part).is_block:
            [content] = self.read([part])
            return content and content[start:stop]
        return self._storage.read_range(part.path, part.offset + start, part.offset + stop)

    def _fetch_all(self, requests: list[_Request]) -> dict[_Request, bytes | None]:
        # A file system reads ahead in a large part, and each thread would keep its size in memory.
        are_large = all(each.stop and not each.is_block for each in requests)
        is_streamed = are_large and isinstance(self._storage, Folder)
        if is_streamed or sum(each not in self._blocks for each in requests) < 2:
            return {each: self._fetch(each) for each in requests}
        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            return dict(zip(requests, pool.map(self._fetch, requests), strict=True))

    def _fetch(self, request: _Request) -> bytes | None:
        with self._lock:
            if request in self._blocks:
                self._blocks.move_to_end(request)
                return self._blocks[request]
        if request.stop is None:
            return self._storage.read(request.path)
        content = self._storage.read_range(request.path, request.start, request.stop)
        if content is not None and request.is_block:
            self._remember(request, content)
        return content

    def _remember(self, request: _Request, content: bytes) -> None:
        with self._lock:
            self._cached_bytes += len(content) - len(self._blocks.get(request, b""))
            self._blocks[request] = content
            while self._cached_bytes > _CACHE_BYTES:
                self._cached_bytes -= len(self._blocks.popitem(last=False)[1])


def _request_for(part: Part) -> _Request:
    if part.size is None:
        return _Request(part.path, 0, None)
    if part.size > _SMALL_PART_BYTES:
        return _Request(part.path, part.offset, part.offset + part.size)
    # Blocks overlap, so that a part that starts in one also ends in it.
    start = part.offset - part.offset % _BLOCK_BYTES
    return _Request(part.path, start, start + _BLOCK_BYTES + _SMALL_PART_BYTES, is_block=True)


def _batches(parts: Sequence[Part]) -> Iterator[list[Part]]:
    """Runs of parts that take few requests, and little memory, to read together."""
    batch: list[Part] = []
    requests: set[_Request] = set()
    size = 0
    for part in parts:
        batch.append(part)
        requests.add(_request_for(part))
        size += part.size or 0
        if len(requests) == _READS_AT_ONCE or size > PACK_BYTES:
            yield batch
            batch, requests, size = [], set(), 0
    if batch:
        yield batch
