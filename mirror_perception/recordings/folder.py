"""A frame folder: `image/`, and optionally `depth/` with `camera.yaml`."""

import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path

from natsort import natsorted, ns

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import size_of
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.recordings.calibration import read_calibration
from mirror_perception.recordings.images import read_color, read_depth, read_photo

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


class Layer:
    """The images in one folder, by frame name. Other files and hidden ones are passed over."""

    def __init__(self, folder: Path, suffixes: Collection[str] = (".png",)) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        self.folder = folder
        self._paths: dict[str, list[Path]] = {}
        for path in sorted(folder.iterdir()):
            if path.suffix.lower() in suffixes and path.name[0] != "." and not path.is_dir():
                self._paths.setdefault(_key(path.stem), []).append(path)
        self.names = _in_order(paths[0].stem for paths in self._paths.values())

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._paths

    def __getitem__(self, name: str) -> Path:
        paths = self._paths.get(_key(name), [])
        if not paths:
            raise InputError(f"{self.folder} has no image named {name}")
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1].name} are the same frame; remove one")
        return paths[0]


class FrameFolder:
    def __init__(self, path: Path, depth_scale: float = 0.001) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if not (path / "image").is_dir():
            raise InputError(f"{path} is not a frame folder: it has no image/ folder")
        self.path = path
        self._depth_scale = depth_scale
        self._images = Layer(path / "image", PHOTO_SUFFIXES)
        if not self._images.names:
            raise InputError(f"{path / 'image'} holds no .jpg, .png or .webp files")
        self._depths = Layer(path / "depth") if (path / "depth").is_dir() else None
        self.camera = read_calibration(path / "camera.yaml") if self._depths else None
        lone = [n for n in self._depths.names if n not in self._images] if self._depths else []
        self.names = _in_order(self._images.names + lone)
        """Every frame in natural order, with those that lack their colour or their depth."""

    def layer(self, name: str) -> Layer | None:
        """Labels that lie beside the frames, such as `mask`."""
        return Layer(self.path / name) if (self.path / name).is_dir() else None

    def read(self, name: str, like: Array | None = None) -> Frame:
        """`like` is the frame's mask, if there is one: it settles a photo's orientation."""
        if self._depths is None or self.camera is None:
            return Frame(read_photo(self._images[name], like))
        color, raw = read_color(self._images[name]), read_depth(self._depths[name])
        return Frame(color, Depth(raw, self._depth_scale), self.camera.scaled_to(size_of(raw)))


def _key(name: str) -> str:
    """macOS spells accented names differently from other systems."""
    return unicodedata.normalize("NFC", name)


def _in_order(names: Iterable[str]) -> list[str]:
    return natsorted(names, alg=ns.IGNORECASE)
