"""The largest image that is accepted, from a message or a file."""

import io

from PIL import Image

from mirror_perception.core.errors import InputError

LONGEST_SIDE = 8192
MOST_PIXELS = 25_000_000
"""Twice the largest colour image of an RGB-D camera that we know of, 4096x3072."""
_END_OF_JPEG = b"\xff\xd9"
_LIMIT = f"the limit is {LONGEST_SIDE} a side and {MOST_PIXELS // 10**6} megapixels"


def check_size(subject: str, width: int, height: int) -> None:
    if not width or not height:
        raise InputError(f"{subject} is empty ({width}x{height})")
    if max(width, height) > LONGEST_SIDE or width * height > MOST_PIXELS:
        raise InputError(f"{subject} is too large: {width}x{height}, and {_LIMIT}")


def check_encoded(subject: str, data: bytes) -> None:
    """Decodes nothing: a few kilobytes of PNG can claim gigabytes of pixels."""
    try:
        image = Image.open(stream := io.BytesIO(data))
    except Image.DecompressionBombError as error:
        raise InputError(f"{subject} is too large: {_LIMIT}") from error
    # Each of Pillow's format plugins fails in its own way.
    except Exception as error:
        raise InputError(f"{subject} is empty, cut off or not an image") from error
    check_size(subject, *image.size)
    # OpenCV 4.5 would make up the missing part.
    if image.format == "JPEG" and data.find(_END_OF_JPEG, stream.tell()) < 0:
        raise InputError(f"{subject} is cut off")
