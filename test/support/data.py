"""Where test data lies, and small frame folders cut from it."""

import shutil
from pathlib import Path

from mirror_perception import DEMO_CLIP
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import read_depth, read_mask

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared" / "data"
DOORWAY, MIRROR = "0002", "0014"
"""Frames of the demo clip."""


def demo_frame(name):
    return FrameFolder(DEMO_CLIP).read(name)


def demo_truth(name):
    """The mirror's mask, and its true depth in millimetres."""
    file = f"{name}.png"
    return read_mask(DEMO_CLIP / "mask" / file), read_depth(DEMO_CLIP / "truth" / file)


def small_clip(folder, names=(DOORWAY, MIRROR)):
    for layer in ("image", "depth", "mask", "truth"):
        (folder / layer).mkdir(parents=True)
        for name in names:
            shutil.copy(next(DEMO_CLIP.glob(f"{layer}/{name}.*")), folder / layer)
    shutil.copy(DEMO_CLIP / "camera.yaml", folder)
    return folder


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def iou(first, second):
    return (first & second).sum() / (first | second).sum()
