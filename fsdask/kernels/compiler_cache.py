"""Keeping compiled kernels between processes. The cache only saves time, so it never raises.

Numba's own keeps an index of numbered files. Processes that compile at the same moment take the
same number, and a later one then runs code for other arguments or another processor. Here a file
is named by what it holds, and has a checksum, since damaged machine code would crash its process.
"""

import hashlib
import pickle
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file: Any = _Files(Path(self.cache_path), self._impl.filename_base)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


class _Files:
    """One for each of Numba's keys, which holds the types of the arguments and the processor."""

    def __init__(self, folder: Path, stem: str) -> None:
        self._folder, self._stem = folder, stem

    def load(self, key: Any) -> Any:
        stored = self._path(key).read_bytes()
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return pickle.loads(content) if checksum == self._checksum(key, content) else None

    def save(self, key: Any, code: Any) -> None:
        content = dumps(code)
        draft = self._folder / f"{uuid.uuid4().hex}.tmp"
        try:
            draft.write_bytes(self._checksum(key, content) + content)
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return self._folder / f"{self._stem}.{digest}.nbc"

    def _checksum(self, key: Any, content: bytes) -> bytes:
        return hashlib.sha256(self._path(key).name.encode() + content).digest()
