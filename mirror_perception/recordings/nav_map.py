"""Nav2's map files: a YAML file, and the picture that it names."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import cv2
import msgspec
import numpy as np
import yaml
from PIL import Image

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.correction.keepout import FREE, OCCUPIED, UNKNOWN, GridLayout

_MOST_BYTES, _MOST_CELLS = 100_000, 64_000_000
_GREYS = {OCCUPIED: 0, FREE: 254, UNKNOWN: 205}
_THRESHOLDS = {"occupied_thresh": 0.65, "free_thresh": 0.196}
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Description(msgspec.Struct):
    image: str
    resolution: Annotated[float, msgspec.Meta(ge=0.001, le=10)]
    origin: tuple[float, float, float]
    occupied_thresh: _Share
    free_thresh: _Share
    negate: bool = False
    mode: Annotated[str, msgspec.Meta(pattern="(?i)^(trinary|scale|raw)$")] = "trinary"


@dataclass(frozen=True, eq=False)
class NavMap:
    layout: GridLayout
    cells: Array
    """int8: OCCUPIED, FREE or UNKNOWN."""
    picture: Path | None = None

    @classmethod
    def read(cls, path: Path) -> "NavMap":
        try:
            if path.stat().st_size > _MOST_BYTES or path.suffix.lower() in (".pgm", ".png"):
                raise InputError(
                    f"{path} is not a Nav2 map's YAML file; name that, not its picture"
                )
            told = msgspec.convert(yaml.safe_load(path.read_bytes()), _Description, strict=False)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from error
        except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
            raise InputError(f"{path} is not a Nav2 map: {' '.join(str(error).split())}") from error
        if not np.isfinite(told.origin).all() or abs(told.origin[2]) > 1e-6:
            raise InputError(f"{path} must have a finite origin and a yaw of 0: Nav2 ignores yaw")
        picture = path.parent / Path(told.image).expanduser()
        cells = _cells(_pixels(picture), told)[::-1]
        return cls(GridLayout(told.origin[:2], told.resolution, cells.shape), cells, picture)

    def write(self, path: Path) -> None:
        """With a PGM of the same name beside it."""
        picture = path.with_suffix(".pgm")
        picture.write_bytes(cv2.imencode(".pgm", self.greys)[1].tobytes())
        place = {"resolution": self.layout.resolution, "origin": [*self.layout.origin, 0.0]}
        told = {"image": picture.name, "mode": "trinary", **place, "negate": 0, **_THRESHOLDS}
        path.write_text(yaml.safe_dump(told, sort_keys=False, default_flow_style=None))

    @property
    def greys(self) -> Array:
        """The picture, whose top row has the highest y."""
        kinds = [self.cells[::-1] == value for value in _GREYS]
        return np.select(kinds, list(_GREYS.values())).astype(np.uint8)


def _pixels(path: Path) -> Array:
    try:
        with Image.open(path) as image:
            if image.width * image.height > _MOST_CELLS or image.mode.startswith(("I", "F")):
                raise InputError(f"{path} must have 8 bits, and at most {_MOST_CELLS:,} cells")
            return np.asarray(image.convert("RGBA"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"the map's picture {path} cannot be read: {error}") from error


def _cells(pixels: Array, told: _Description) -> Array:
    grey = pixels[..., :3].mean(axis=2, dtype=np.float32)
    chance = grey / 255 if told.negate else 1 - grey / 255
    # map_saver writes unknown as 205, and then a free_thresh of 0.25 that would read it as free.
    is_unknown = (pixels[..., 3] < 255) | ((grey == _GREYS[UNKNOWN]) & (not told.negate))
    if told.mode.lower() == "raw":
        chance, is_unknown = grey / 100, grey > 100
    kinds = [is_unknown, chance > told.occupied_thresh, chance < told.free_thresh]
    return np.select(kinds, [np.int8(each) for each in (UNKNOWN, OCCUPIED, FREE)], np.int8(UNKNOWN))
