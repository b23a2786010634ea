"""Arrays on disk, so that memory does not grow with a drive's pictures."""

import os
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.compression import zstd


@dataclass(frozen=True, slots=True)
class Spooled:
    file: BinaryIO
    offset: int
    length: int
    shape: tuple[int, ...]
    dtype: str

    @classmethod
    def write(cls, file: BinaryIO, array: Array) -> "Spooled":
        """`file` is unbuffered, and only ever appended to."""
        offset, data = file.tell(), zstd.compress(array.tobytes(), 1)
        file.write(data)
        return cls(file, offset, len(data), array.shape, array.dtype.str)

    def read(self) -> Array:
        data = zstd.decompress(os.pread(self.file.fileno(), self.length, self.offset))
        return np.frombuffer(data, self.dtype).reshape(self.shape)
