"""A Zarr store in a bucket, whose requests wait for outages and slow links like all others."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterable
from typing import Any, Protocol, Self, TypeVar

from zarr.abc.buffer import Buffer, BufferPrototype
from zarr.abc.store import (
    ByteRequest,
    OffsetByteRequest,
    RangeByteRequest,
    Store,
    SuffixByteRequest,
)

from fsdask.archive.storage.requests import Requests, start

Result = TypeVar("Result")


class _Bucket(Protocol):
    location: str
    requests: Requests


class BucketStore(Store):
    supports_writes = True
    supports_deletes = True
    supports_listing = True

    def __init__(self, bucket: _Bucket, folder: str, read_only: bool) -> None:
        super().__init__(read_only=read_only)
        self._bucket = bucket
        self._folder = folder

    def with_read_only(self, read_only: bool = False) -> Self:
        return type(self)(self._bucket, self._folder, read_only)

    def __str__(self) -> str:
        return f"{self._bucket.location}/{self._folder}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BucketStore) and str(self) == str(other)

    def _name(self, key: str) -> str:
        return f"{self._folder}/{key}".strip("/")

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        requests, name = self._bucket.requests, self._name(key)
        match byte_range:
            case RangeByteRequest():
                request = requests.read(name, byte_range.start, byte_range.end)
            case OffsetByteRequest():
                request = requests.read(name, byte_range.offset)
            case SuffixByteRequest():
                request = requests.read_end(name, byte_range.suffix)
            case _:
                request = requests.read(name)
        content = await _finish(request)
        return None if content is None else prototype.buffer.from_bytes(content)

    async def get_partial_values(
        self, prototype: BufferPrototype, key_ranges: Iterable[tuple[str, ByteRequest | None]]
    ) -> list[Buffer | None]:
        return await asyncio.gather(*(self.get(key, prototype, part) for key, part in key_ranges))

    async def exists(self, key: str) -> bool:
        return await _finish(self._bucket.requests.size(self._name(key))) is not None

    async def set(self, key: str, value: Buffer) -> None:
        self._check_writable()
        await _finish(self._bucket.requests.put(self._name(key), value.to_bytes()))

    async def set_if_not_exists(self, key: str, value: Buffer) -> None:
        self._check_writable()
        await _finish(self._bucket.requests.create(self._name(key), value.to_bytes()))

    async def delete(self, key: str) -> None:
        self._check_writable()
        await _finish(self._bucket.requests.delete([self._name(key)]))

    async def delete_dir(self, prefix: str) -> None:
        self._check_writable()
        await _finish(self._bucket.requests.remove(self._name(prefix)))

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        for name in await _finish(self._bucket.requests.names(self._name(prefix))):
            yield name

    async def list_prefix(self, prefix: str) -> AsyncIterator[str]:
        for name in await _finish(self._bucket.requests.sizes(self._name(prefix))):
            yield name.removeprefix(f"{self._folder}/")

    def list(self) -> AsyncIterator[str]:
        return self.list_prefix("")


async def _finish(request: Coroutine[Any, Any, Result]) -> Result:
    return await asyncio.wrap_future(start(request))
