"""Reading one column of a part again, without fetching and checking the rest of the part."""

import io
import struct
from functools import lru_cache
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from zlib_ng import zlib_ng as zlib  # its checksum is many times as fast

_LOCAL_HEADER = struct.Struct("<26xHH")  # it ends with the lengths of the two fields that follow it
_ARRAY_HEADER = struct.Struct("<8xH")  # of a .npy file: its magic, then the length of the rest


class Member(NamedTuple):
    """Where an array's file lies in a part, which is a zip file."""

    start: int
    stop: int
    is_deflated: bool
    crc: int

    def decode(self, stored: bytes | None) -> Any:
        """The column in the bytes that were found there, or None if they have changed."""
        try:
            plain = zlib.decompress(stored or b"", -zlib.MAX_WBITS) if self.is_deflated else stored
        except zlib.error:  # type: ignore[misc]  # its stub takes the class for an instance
            return None
        if not plain or zlib.crc32(plain) != self.crc:
            return None
        [header_bytes] = _ARRAY_HEADER.unpack_from(plain)
        start = _ARRAY_HEADER.size + header_bytes
        return np.frombuffer(plain, _dtype_in(plain[:start]), offset=start)


@lru_cache(maxsize=4096)
def _dtype_in(header: bytes) -> np.dtype[Any]:
    """Parsing a header takes longer than reading a small column, and most headers recur."""
    file = io.BytesIO(header)
    np.lib.format.read_magic(file)
    return np.lib.format.read_array_header_1_0(file)[2]


def members_of(content: bytes) -> dict[str, Member]:
    """Those of an intact part, by the names of its arrays."""
    members = {}
    for info in ZipFile(io.BytesIO(content)).infolist():
        lengths = _LOCAL_HEADER.unpack_from(content, info.header_offset)
        start = info.header_offset + _LOCAL_HEADER.size + sum(lengths)
        members[info.filename.removesuffix(".npy")] = Member(
            start, start + info.compress_size, info.compress_type == ZIP_DEFLATED, info.CRC
        )
    return members
