"""Image files. Colour is RGB everywhere outside this module."""

from pathlib import Path

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import same_aspect, size_of
from mirror_perception.core.decoding import decode_image
from mirror_perception.core.errors import InputError
from mirror_perception.core.limits import check_encoded


def read_color(path: Path, *, upright: bool = False) -> Array:
    """(H, W, 3) uint8 RGB. `upright` applies a photo's EXIF rotation, which depth never has."""
    flags = cv2.IMREAD_COLOR | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    return cv2.cvtColor(_decode(path, flags), cv2.COLOR_BGR2RGB)


def read_photo(path: Path, like: Array | None = None) -> Array:
    """Upright, unless only the stored orientation fits the labels `like`."""
    photo = read_color(path, upright=True)
    if like is None or same_aspect(size_of(photo), size_of(like)):
        return photo
    return read_color(path)


def read_depth(path: Path) -> Array:
    """(H, W) uint16."""
    return _read_channel(path, np.uint16, "depth must be a 16-bit grey PNG")


def read_labels(path: Path) -> Array:
    """(H, W) uint8."""
    return _read_channel(path, np.uint8, "labels must be an 8-bit grey PNG")


def read_mask(path: Path) -> Array:
    """(H, W) bool: the pixels that are neither dark nor transparent. Small ids count as set."""
    image = np.atleast_3d(_decode(path, cv2.IMREAD_UNCHANGED))
    levels = image[..., :3].max(axis=2) * image[..., 3:].all(axis=2)
    return np.asarray(levels >= (128 if levels.max() == 255 else 1))


def write_image(path: Path, image: Array) -> None:
    """Writes RGB, grey, or a boolean mask as 0 and 255, in the format that the suffix names."""
    if image.dtype == bool:
        image = image.astype(np.uint8) * 255
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, 88] if path.suffix == ".jpg" else []
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image, options)[1].tobytes())


def _read_channel(path: Path, dtype: type, requirement: str) -> Array:
    image = _decode(path, cv2.IMREAD_UNCHANGED)
    if image.ndim != 2 or image.dtype != dtype:
        channels = np.atleast_3d(image).shape[2]
        raise InputError(f"{path} has {channels} channel(s) of {image.dtype}; {requirement}")
    return image


def _decode(path: Path, flags: int) -> Array:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    check_encoded(str(path), data)
    return decode_image(data, flags, f"{path} is empty, cut off or not an image")
