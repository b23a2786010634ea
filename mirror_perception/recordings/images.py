"""Image files. Colour is RGB everywhere outside this module."""

from pathlib import Path

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import same_aspect, size_of
from mirror_perception.core.decoding import decode_image
from mirror_perception.core.errors import InputError
from mirror_perception.core.limits import check_encoded, check_size
from mirror_perception.core.mirror import MASK_LEVELS


def read_color(path: Path, *, upright: bool = False) -> Array:
    """(H, W, 3) uint8 RGB. `upright` applies a photo's EXIF rotation, which depth never has."""
    flags = (
        cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    )
    if (image := _decode(path, flags)).dtype == np.uint16:
        # A sensor's 10, 12 or 14 bits are often saved without being scaled to 16.
        bits = next(bits for bits in (8, 10, 12, 14, 16) if image.max() < 1 << bits)
        image = (image >> bits - 8).astype(np.uint8)
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def read_photo(path: Path, like: Array | None = None) -> Array:
    """Upright, unless only the stored orientation fits the labels `like`."""
    photo = read_color(path, upright=True)
    if like is None or same_aspect(size_of(photo), size_of(like)):
        return photo
    return read_color(path)


def read_depth(path: Path) -> Array:
    """(H, W) uint16 or float32."""
    image = _load(path) if path.suffix.lower() == ".npy" else _decode(path, cv2.IMREAD_UNCHANGED)
    image = image[..., 0] if image.shape[2:] == (1,) else image
    is_wide = image.dtype.kind in "iu" and image.itemsize > 1
    if image.ndim == 2 and image.dtype.kind == "f":
        return np.ascontiguousarray(image, np.float32)
    if image.ndim == 2 and is_wide and image.min() >= 0 and image.max() < 1 << 16:
        return np.ascontiguousarray(image, np.uint16)
    raise _unfit(path, image, "depth must be one channel of 16-bit whole numbers, or of floats")


def read_labels(path: Path) -> Array:
    """(H, W) uint8."""
    if (image := _decode(path, cv2.IMREAD_UNCHANGED)).ndim != 2 or image.dtype != np.uint8:
        raise _unfit(path, image, "labels must be an 8-bit grey PNG")
    return image


def read_mask(path: Path) -> Array:
    """(H, W) bool: the pixels that are neither dark nor transparent. Small ids count as set, but
    the grey that `run` gives to glass does not."""
    image = np.atleast_3d(_decode(path, cv2.IMREAD_UNCHANGED))
    levels = image[..., :3].max(axis=2) * image[..., 3:].all(axis=2)
    return np.asarray(levels >= (128 if levels.max() in MASK_LEVELS.values() else 1))


def write_image(path: Path, image: Array) -> None:
    """Writes RGB, grey, or a boolean mask as 0 and 255, in the format that the suffix names."""
    if image.dtype == bool:
        image = image.astype(np.uint8) * 255
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, 88] if path.suffix == ".jpg" else []
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image, options)[1].tobytes())


def _unfit(path: Path, image: Array, requirement: str) -> InputError:
    channels = np.atleast_3d(image).shape[2]
    return InputError(f"{path} has {channels} channel(s) of {image.dtype}; {requirement}")


def _load(path: Path) -> Array:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path} is cut off, or is not a NumPy array of numbers") from error
    check_size(str(path), *np.atleast_2d(array).shape[1::-1])
    return np.array(array)


def _decode(path: Path, flags: int) -> Array:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    check_encoded(str(path), data)
    return decode_image(data, flags, f"{path} is empty, cut off or not an image")
