"""Sending a file of any size over a link of any speed, while still noticing a stall."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from fsdask.archive.storage.providers import ObjectStore

PIECE_BYTES = 5 * 2**20  # the least that S3 and Google take in a multipart upload
SILENCE_SECONDS = 30.0
SLOW_BYTES_PER_SECOND = 32_000.0
_MOST_PIECES = 10_000
_PIECES_AT_ONCE = 2
_MOST_HALVINGS = 6


class SlowUploadError(TimeoutError):
    """An upload ran out of time, and is so large that a slow link may be all that is wrong."""


class Uploads:
    """The uploads to one store.

    obstore shows no progress within a request. So an upload counts as stalled only when a slow link
    would have carried all that is under way. Its next attempt assumes half that speed.
    """

    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self._bytes_under_way = 0  # of all uploads, which share the link
        self._n_stalls: Counter[str] = Counter()  # by the file's name

    async def send(self, name: str, content: bytes, mode: Literal["create", "overwrite"]) -> None:
        """Make one attempt. Raise TimeoutError if it stalls."""
        piece_bytes = max(PIECE_BYTES, math.ceil(len(content) / _MOST_PIECES))
        moved_at = time.monotonic()

        def pieces() -> Iterator[bytes]:
            nonlocal moved_at
            for start in range(0, len(content), piece_bytes):
                moved_at = time.monotonic()  # obstore asks for a piece when another has arrived
                yield content[start : start + piece_bytes]

        # A conditional write is always one request.
        is_multipart = mode == "overwrite" and len(content) > piece_bytes
        own_bytes = len(content)
        if is_multipart:
            own_bytes = min(own_bytes, (_PIECES_AT_ONCE + 1) * piece_bytes)
        upload = asyncio.ensure_future(
            self._store.put_async(
                name,
                pieces() if is_multipart else content,
                mode=mode,
                use_multipart=is_multipart,
                chunk_size=piece_bytes,
                max_concurrency=_PIECES_AT_ONCE,
            )
        )
        self._bytes_under_way += own_bytes
        try:
            speed = SLOW_BYTES_PER_SECOND / 2 ** min(self._n_stalls[name], _MOST_HALVINGS)
            sending_seconds = 0.0
            while not upload.done():
                sending_seconds = max(sending_seconds, self._bytes_under_way / speed)
                left = moved_at + sending_seconds + SILENCE_SECONDS - time.monotonic()
                if left <= 0:
                    self._n_stalls[name] += 1
                    raise SlowUploadError if sending_seconds > 1 else TimeoutError
                await asyncio.wait([upload], timeout=min(left, 1.0))
            upload.result()
            del self._n_stalls[name]
        finally:
            self._bytes_under_way -= own_bytes
            upload.cancel()
