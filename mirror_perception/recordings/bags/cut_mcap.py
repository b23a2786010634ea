"""Makes an MCAP file that was cut off or damaged look whole to its reader, without copying it."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from rosbags.rosbag2.storage_mcap import decompress

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
"""Its opcode and length."""
_FOOTER, _CHUNK, _DATA_END = 2, 6, 15
_CHUNK_HEADER = struct.Struct("<28xI8x")
"""Of an uncompressed chunk, in which the number, the length of a compression's name, is 0."""
_ENDING = _RECORD.pack(_FOOTER, 20) + bytes(20) + _MAGIC
"""A footer which says that there is no index."""


class CutMcap:
    """Stands in for a path: its whole records, those of a last unfinished chunk, and an ending."""

    def __init__(self, path: Path) -> None:
        self._path, size = path, path.stat().st_size
        with path.open("rb") as file:
            end, opcode = _whole_records(file, len(_MAGIC), size)
            self._spans = list(_without_damaged_chunks(file, min(end, size)))
            inner = end + _RECORD.size + _CHUNK_HEADER.size
            if opcode == _CHUNK and inner < size:
                file.seek(end + _RECORD.size)
                if _CHUNK_HEADER.unpack(file.read(_CHUNK_HEADER.size)) == (0,):
                    self._spans.append(range(inner, _whole_records(file, inner, size)[0]))

    def open(self, _mode: str) -> BinaryIO:
        return io.BufferedReader(_Spliced(self._path.open("rb"), self._spans))

    def __str__(self) -> str:
        return str(self._path)


def _whole_records(file: BinaryIO, position: int, size: int) -> tuple[int, int | None]:
    """Where they end, and the opcode that follows. A power cut can leave zeros."""
    while position + _RECORD.size <= size:
        file.seek(position)
        opcode, length = _RECORD.unpack(file.read(_RECORD.size))
        if opcode in (0, _FOOTER, _DATA_END) or position + _RECORD.size + length > size:
            return position, opcode
        position += _RECORD.size + length
    return position, None


def _without_damaged_chunks(file: BinaryIO, end: int) -> Iterator[range]:
    start, position = 0, len(_MAGIC)
    while position < end:
        file.seek(position)
        opcode, length = _RECORD.unpack(file.read(_RECORD.size))
        following = position + _RECORD.size + length
        if opcode == _CHUNK and not _is_whole_chunk(file.read(length)):
            yield range(start, position)
            start = following
        position = following
    yield range(start, end)


def _is_whole_chunk(record: bytes) -> bool:
    try:
        size, crc, letters = struct.unpack_from("<16xQII", record)
        name, data = record[32 : 32 + letters].decode(), record[40 + letters :]
        return _whole_records(io.BytesIO(decompress(data, name, size, crc)), 0, size) == (
            size,
            None,
        )
    # Each decompressor fails in its own way.
    except Exception:
        return False


class _Spliced(io.RawIOBase):
    def __init__(self, file: BinaryIO, spans: list[range]) -> None:
        self._file, self._position = file, 0
        self._parts = [
            *((file, span) for span in spans),
            (io.BytesIO(_ENDING), range(len(_ENDING))),
        ]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = 0, self._position, sum(len(span) for _, span in self._parts)
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        skip = self._position
        for source, span in self._parts:
            if skip < len(span):
                source.seek(span[skip])
                data = source.read(min(len(buffer), len(span) - skip))
                buffer[: len(data)] = data
                self._position += len(data)
                return len(data)
            skip -= len(span)
        return 0

    def close(self) -> None:
        self._file.close()
        super().close()
