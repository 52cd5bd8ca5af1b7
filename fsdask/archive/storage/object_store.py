"""The storage of an archive under a prefix of a bucket, on S3, Google Cloud Storage or Azure."""

import re
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Sequence
from concurrent.futures import Future, wait
from importlib import import_module
from typing import Any, Self, TypeVar

from obstore.exceptions import BaseError
from zarr.abc.store import Store

from fsdask.archive.storage.requests import REQUESTS_AT_ONCE, Requests, start
from fsdask.archive.storage.zarr_store import BucketStore
from fsdask.errors import ArchiveError

Result = TypeVar("Result")

_PROVIDERS = {"s3": "aws", "gs": "google", "az": "azure"}  # imported on use, for boto3's sake


class Bucket:
    """A `Storage` in an object store. Opening it makes no request to the store."""

    def __init__(self, url: str) -> None:
        scheme, _, path = url.partition("://")
        bucket, _, prefix = path.partition("/")
        prefix = prefix.strip("/")
        if "@" in url or "?" in url or not re.fullmatch(r"[\w.-]+", bucket):
            raise ArchiveError(
                f"an archive in a bucket is written {scheme}://BUCKET/PREFIX, with no '@' or '?'. "
                "Credentials come from the environment."
            )
        if prefix and any(part in ("", ".", "..") for part in prefix.split("/")):
            raise ArchiveError(f"{url} has an empty or '..' part. Use a plain prefix.")
        self.location = url
        module = import_module(f"fsdask.archive.storage.providers.{_PROVIDERS[scheme]}")
        try:
            provider = module.provider(bucket)
        except ArchiveError as error:
            raise ArchiveError(f"{url}: {error}") from None
        try:
            self.requests = Requests(url, provider, prefix)
        except (BaseError, ValueError):  # its text may quote a key
            raise ArchiveError(
                f"{url}: the settings for {provider.name} cannot be read. Check "
                f"{provider.credentials}, the endpoint, the CA bundle and the prefix."
            ) from None

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        """A pickle holds no credentials. Whoever loads it finds their own."""
        return type(self), (self.location,)

    def __deepcopy__(self, memo: object) -> Self:
        """xarray copies the store with each lazy array, and opening a bucket takes a while."""
        return self

    def read(self, name: str) -> bytes | None:
        return _finish(self.requests.read(name))

    def read_many(self, names: Sequence[str]) -> Iterable[bytes | None]:
        started: deque[Future[bytes | None]] = deque()
        try:
            for name in names:
                started.append(start(self.requests.read(name)))
                if len(started) == REQUESTS_AT_ONCE:
                    yield _result(started.popleft())
            while started:
                yield _result(started.popleft())
        finally:
            for future in started:
                future.cancel()

    def read_range(self, name: str, start: int, stop: int) -> bytes | None:
        return _finish(self.requests.read(name, start, stop))

    def create(self, name: str, content: bytes) -> bool:
        return _finish(self.requests.create(name, content))

    def put(self, name: str, content: bytes, durable: bool = False) -> None:
        _finish(self.requests.put(name, content))

    def delete(self, names: Sequence[str]) -> None:
        _finish(self.requests.delete(names))

    def sizes(self, folder: str) -> dict[str, int]:
        return _finish(self.requests.sizes(folder))

    def wait_out_outages(self, say: Callable[[str], None] | None) -> None:
        self.requests.retries.say = say

    def names(self, folder: str = "") -> list[str]:
        return [name for name in _finish(self.requests.names(folder)) if not name.startswith(".")]

    def remove(self, folder: str) -> None:
        _finish(self.requests.remove(folder))

    def zarr_store(self, folder: str, read_only: bool = False) -> Store:
        return BucketStore(self, folder, read_only=read_only)


def _finish(request: Coroutine[Any, Any, Result]) -> Result:
    return _result(start(request))


def _result(future: Future[Result]) -> Result:
    try:
        # Python handles a signal that came to another thread only when this one wakes.
        while not future.done():
            wait([future], timeout=0.2)
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C, the request must not go on by itself
