"""The requests that fsdask makes to an object store, as coroutines on an event loop of their own.

Unlike a blocking call into obstore, a coroutine can be cancelled, and Ctrl-C ends a wait for it.
"""

import asyncio
import os
import threading
from collections.abc import Coroutine, Iterator, Sequence
from concurrent.futures import Future
from datetime import timedelta
from functools import cache, cached_property, partial
from typing import Any, TypeVar

from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import AzureStore

from fsdask.archive.storage.failures import code_of, is_missing_file, is_range_past_end, status_of
from fsdask.archive.storage.providers import ObjectStore, Provider
from fsdask.archive.storage.retries import Retries
from fsdask.archive.storage.uploads import Uploads

Result = TypeVar("Result")

SILENCE_SECONDS = 20.0  # a download or a listing that brings no byte for so long has stalled
REQUESTS_AT_ONCE = 16
QUICK_REPEATS = 2  # by obstore, of one piece of a large transfer. `Retries` repeats the whole.
_DELETES_IN_A_REQUEST = 256  # the most that Azure takes

_loop_lock = threading.Lock()


def start(coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
    """Start a method of `Requests`, from any thread."""
    with _loop_lock:
        loop = _event_loop(os.getpid())
    return asyncio.run_coroutine_threadsafe(coroutine, loop)


@cache
def _event_loop(pid: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="fsdask-object-store", daemon=True).start()
    return loop


class Requests:
    """Each is tried again while that may help, and fails with an error that is safe to show."""

    def __init__(self, location: str, provider: Provider, prefix: str) -> None:
        self.retries = Retries(location, provider)
        self._provider = provider
        self._prefix = prefix
        self._store = self._make_store(read_timeout=timedelta(seconds=SILENCE_SECONDS))

    @cached_property
    def _uploads(self) -> Uploads:
        # obstore's read timeout runs on while a request is being sent, so uploads go without it.
        return Uploads(self._make_store())

    def _make_store(self, **timeouts: timedelta) -> ObjectStore:
        options = {
            "allow_http": True,  # it is used only where the user's endpoint asks for it
            "timeout": timedelta(days=30),  # the limit on a whole request cannot be turned off
        }
        return self._provider.make_store(
            prefix=self._prefix or None,
            client_options=options | timeouts | self._provider.client_options,
            retry_config={"max_retries": QUICK_REPEATS},
        )

    async def read(self, name: str, start: int = 0, stop: int | None = None) -> bytes | None:
        if stop is None:
            return await self._get(name, {"range": {"offset": start}} if start > 0 else {})
        if stop <= start:
            return None if await self.size(name) is None else b""
        return await self._get(name, {"range": (start, stop)})

    async def read_end(self, name: str, n_bytes: int) -> bytes | None:
        if not isinstance(self._store, AzureStore):  # which counts only from the start
            return await self._get(name, {"range": {"suffix": n_bytes}})
        size = await self.size(name)
        return None if size is None else await self.read(name, max(size - n_bytes, 0), size)

    async def _get(self, name: str, options: Any) -> bytes | None:
        async def request() -> bytes | None:
            try:
                response = await self._store.get_async(name, options=options)
                return bytes(await response.bytes_async())
            except (BaseError, FileNotFoundError) as error:
                if is_missing_file(error):
                    return None
                if is_range_past_end(error):
                    return b""
                raise

        return await self.retries.run(request)

    async def size(self, name: str) -> int | None:
        async def request() -> int | None:
            try:
                return (await self._store.head_async(name))["size"]
            except FileNotFoundError:
                return None

        return await self.retries.run(request)

    async def create(self, name: str, content: bytes) -> bool:
        async def request() -> bool:
            try:
                await self._uploads.send(name, content, "create")
            except AlreadyExistsError as error:
                # obstore raises this for every 409. On S3 that means that another write was under
                # way, which may yet fail. Only Azure says with a 409 that the file exists.
                if status_of(error) == 409 and code_of(error) != "BlobAlreadyExists":
                    raise
                return False
            return True

        return await self.retries.run(request)

    async def put(self, name: str, content: bytes) -> None:
        await self.retries.run(lambda: self._uploads.send(name, content, "overwrite"))

    async def delete(self, names: Sequence[str]) -> None:
        for batch in _batches(names, _DELETES_IN_A_REQUEST):
            if await self._delete_unless_missing(batch) or len(batch) == 1:
                continue
            # Azure and Google report a missing file, and obstore then leaves the others undone.
            for few in _batches(batch, REQUESTS_AT_ONCE):
                await asyncio.gather(*(self._delete_unless_missing([name]) for name in few))

    async def _delete_unless_missing(self, names: Sequence[str]) -> bool:
        async def request() -> bool:
            try:
                await self._store.delete_async(list(names))
            except FileNotFoundError as error:
                if is_missing_file(error):
                    return False
                raise
            return True

        return await self.retries.run(request)

    async def sizes(self, folder: str) -> dict[str, int]:
        found = await self.retries.run(lambda: self._store.list(folder or None).collect_async())
        return {each["path"]: each["size"] for each in found}

    async def names(self, folder: str) -> list[str]:
        request = partial(self._store.list_with_delimiter_async, folder or None)
        listing: Any = await self.retries.run(request)
        paths = [*listing["common_prefixes"], *(each["path"] for each in listing["objects"])]
        # Consoles mark a folder with an empty object of its name, which the listing includes.
        return sorted({path.rpartition("/")[2] for path in paths if path not in (folder, "")})

    async def remove(self, folder: str) -> None:
        await self.delete(list(await self.sizes(folder)))


def _batches(names: Sequence[str], size: int) -> Iterator[Sequence[str]]:
    return (names[first : first + size] for first in range(0, len(names), size))
