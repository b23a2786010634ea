"""RVL, the run-length code for 16-bit depth that compressedDepth offers beside PNG.

After the width and height come numbers of variable length: a count of zeros, a count of readings,
that many zigzag differences, and so on.
"""

import struct

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.limits import check_size

_SUBJECT = "the RVL depth image"
_SIZE = struct.Struct("<II")
_MOST_NIBBLES = 11
"""Of a 32-bit number."""


def checked_size(payload: bytes) -> tuple[int, int]:
    """Width and height."""
    if len(payload) < _SIZE.size + 4:
        raise _damaged()
    width, height = _SIZE.unpack_from(payload)
    check_size(_SUBJECT, width, height)
    return width, height


def decode(payload: bytes) -> Array:
    """(H, W) uint16."""
    width, height = checked_size(payload)
    # No pixel takes more than four bytes, so the rest cannot belong to the image.
    numbers = _numbers(payload[_SIZE.size :][: 4 * width * height + 4])
    counts, runs = numbers.data, list[int]()
    position, left = 0, width * height
    is_difference = np.ones(len(numbers), bool)
    while left > 0 and position + 1 < len(counts):
        zeros, readings = counts[position], counts[position + 1]
        if not zeros + readings:
            break
        runs += zeros, readings
        is_difference[position] = is_difference[position + 1] = False
        position, left = position + 2 + readings, left - zeros - readings
    if left or position > len(numbers):
        raise _damaged()
    zigzag = numbers[:position][is_difference[:position]]
    depth = np.zeros(width * height, np.uint16)
    has_reading = np.repeat(np.tile([False, True], len(runs) // 2), runs)
    depth[has_reading] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1)).astype(np.uint16)
    return depth.reshape(height, width)


def _numbers(data: bytes) -> Array:
    """Little-endian words hold nibbles, highest first. Each has three bits of a number, lowest
    first, and a fourth that says that more follow."""
    octets = np.frombuffer(data, "<u4", len(data) // 4).astype(">u4").view(np.uint8)
    nibbles = np.stack([octets >> 4, octets & 15], axis=1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    if not len(ends) or lengths.max() > _MOST_NIBBLES:
        raise _damaged()
    numbers, longer = nibbles[ends].astype(np.int64), np.flatnonzero(lengths > 1)
    for back in range(1, lengths.max()):
        numbers[longer] = (numbers[longer] << 3) | (nibbles[ends[longer] - back] & 7)
        longer = longer[lengths[longer] > back + 1]
    return numbers


def _damaged() -> InputError:
    return InputError(f"{_SUBJECT} is cut off or damaged")
