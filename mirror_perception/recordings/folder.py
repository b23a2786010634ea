"""A frame folder: `image/`, and optionally `depth/` with `camera.yaml`. Or photos alone."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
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
TERMS = "terms.txt"
"""The file that says under what terms a folder's frames and labels may be used."""
_DEPTH_SUFFIXES = (".png", ".pgm", ".tif", ".tiff", ".npy")
_COLOR_FOLDERS = ("image", "rgb", "color", "colour")
_CALIBRATIONS = ("camera.yaml", "camera.yml", "camera_info.yaml")


class Layer:
    """The images in one folder, by frame name. Other files and hidden ones are passed over."""

    def __init__(
        self, folder: Path, suffixes: Collection[str] = (".png",), only: Path | None = None
    ) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        self.folder, self._suffixes = folder, suffixes
        self._paths: dict[str, list[Path]] = {}
        self._others: dict[str, Path] = {}
        for path in [only] if only else sorted(folder.glob("[!.]*")):
            if path.suffix.lower() in suffixes and not path.is_dir():
                self._paths.setdefault(_key(path.stem), []).append(path)
            else:
                self._others[_key(path.stem)] = path
        self.names = _in_order(paths[0].stem for paths in self._paths.values())

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._paths

    def __getitem__(self, name: str) -> Path:
        paths = self._paths.get(_key(name), [])
        if not paths and (other := self._others.get(_key(name))):
            raise InputError(f"{other} is in none of the formats {', '.join(self._suffixes)}")
        if self._suffixes == _DEPTH_SUFFIXES:
            # Recorders often save an array beside its PNG.
            paths = [path for path in paths if path.suffix.lower() == ".png"] or paths
        if not paths:
            raise InputError(f"{self.folder} has no image named {name}")
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1].name} are the same frame; remove one")
        return paths[0]


class FrameFolder:
    def __init__(self, path: Path, depth_scale: float = 0.0) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        self.path, self._depth_scale = path, depth_scale
        colors = color_folder(path)
        self._images = _photos(colors or path)
        depths = _named(path, ("depth",)) if path.is_dir() else None
        self._depths = Layer(depths, _DEPTH_SUFFIXES) if depths else None
        self.camera, calibration = None, _named(path, _CALIBRATIONS)
        if self._depths:
            self.camera = read_calibration(calibration or path / _CALIBRATIONS[0])
        elif calibration and (like := [p for p in path.iterdir() if "depth" in p.name.lower()]):
            raise InputError(f"{min(like)} may be the depth; name it depth, or move it away")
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


def color_folder(path: Path) -> Path | None:
    return path / "image" if (path / "image").is_dir() else _named(path, _COLOR_FOLDERS)


def _named(folder: Path, names: Sequence[str]) -> Path | None:
    """The one entry that has any of the names, in any letter case. The first name itself wins."""
    found = sorted(path for path in folder.glob("*") if path.name.lower() in names)
    found = [path for path in found if path.name == names[0]] or found
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1].name} could both be meant; rename one")
    return found[0] if found else None


def _photos(path: Path) -> Layer:
    """Those of a folder, or a single one."""
    if path.is_dir():
        photos, fault = Layer(path, PHOTO_SUFFIXES), "has no image/ folder, and holds no"
        fault = "holds no" if path.name.lower() in _COLOR_FOLDERS else fault
    else:
        photos, fault = (
            Layer(path.parent, PHOTO_SUFFIXES, path),
            "is neither a ROS 2 bag nor one of the",
        )
    if not photos.names:
        raise InputError(f"{path} {fault} .jpg, .png or .webp files")
    return photos


def _key(name: str) -> str:
    """macOS spells accented names differently from other systems."""
    return unicodedata.normalize("NFC", name)


def _in_order(names: Iterable[str]) -> list[str]:
    return natsorted(names, alg=ns.IGNORECASE)
