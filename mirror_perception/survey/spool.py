"""Values on disk, so that memory does not grow with a drive's pictures."""

import os
import pickle
from dataclasses import dataclass
from typing import BinaryIO, Generic, TypeVar

from mirror_perception.core.compression import zstd

_Value = TypeVar("_Value")
_Written = TypeVar("_Written")


@dataclass(frozen=True, slots=True)
class Spooled(Generic[_Value]):
    file: BinaryIO
    offset: int
    length: int

    @staticmethod
    def write(file: BinaryIO, value: _Written) -> "Spooled[_Written]":
        """`file` is this process's own and has no name. It is unbuffered, and only appended to."""
        offset = file.tell()
        data = zstd.compress(pickle.dumps(value), 1)
        file.write(data)
        return Spooled(file, offset, len(data))

    def read(self) -> _Value:
        data = os.pread(self.file.fileno(), self.length, self.offset)
        value: _Value = pickle.loads(zstd.decompress(data))
        return value
