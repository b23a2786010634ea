"""Runs the frozen backbone once over each view, so that training reads features from disk."""

import hashlib
from collections import Counter
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mirror_perception.arrays import Array
from mirror_perception.backends import Runner
from mirror_perception.files import new_folder
from mirror_perception.segmentation.backbone import DINOV2_SMALL
from mirror_training.datasets.labelled import Source
from mirror_training.datasets.views import views_of
from mirror_training.networks.compact import IMAGE_SIZE
from mirror_training.networks.predictor import open_frozen_backbone

Views = dict[str, Array]
"""Memory-mapped arrays with one row per view: `features`, and the layers that `views_of` gives."""

_VERSION = 1
"""Raise it whenever views are cut or labelled differently."""
_MOST_VIEWS = 12


def cached_views(source: Source, cache: Path, backbone_folder: Path | None = None) -> Views:
    folder = cache / _fingerprint(source)
    if not folder.exists():
        counts = _view_counts(source)
        backbone = open_frozen_backbone(DINOV2_SMALL, IMAGE_SIZE, backbone_folder)
        with new_folder(folder) as out:
            _extract(source, counts, backbone, out)
    return {path.stem: np.load(path, mmap_mode="r") for path in folder.glob("*.npy")}


def _extract(source: Source, counts: list[int], backbone: Runner, out: Path) -> None:
    rng = np.random.default_rng(0)
    views = (
        view
        for name, count in zip(source.names, counts, strict=True)
        for view in views_of(rng, source.read(name), count)
    )
    arrays: Views = {}
    for row, view in enumerate(tqdm(views, f"Features of {source.path.name}", sum(counts))):
        features = backbone.run({"image": view["image"][None]}, ["features"])["features"]
        view["features"] = features[0].transpose(1, 2, 0).astype(np.float16)
        for layer, values in view.items():
            if layer not in arrays:
                path, shape = out / f"{layer}.npy", (sum(counts), *values.shape)
                arrays[layer] = np.lib.format.open_memmap(path, "w+", values.dtype, shape)
            arrays[layer][row] = values


def _view_counts(source: Source) -> list[int]:
    """Frames with a mirror are scarce, so each gives more views. Reading all finds bad files."""
    masks = (source.read(name).mask for name in source.names)
    has_mirror = [None if mask is None else bool(mask.any()) for mask in masks]
    totals = Counter(has_mirror)
    if source.rendered or totals[None]:
        return [1] * len(has_mirror)
    many = int(np.clip(round(1.5 * totals[False] / max(totals[True], 1)), 2, _MOST_VIEWS))
    return [many if found else 2 for found in has_mirror]


def _fingerprint(source: Source) -> str:
    root = source.path.resolve()
    files = [(path, path.stat()) for path in sorted(root.glob("*/**/*.*"))]
    state = [(str(path), stat.st_size, stat.st_mtime_ns) for path, stat in files]
    return hashlib.sha256(repr((_VERSION, DINOV2_SMALL, state)).encode()).hexdigest()[:16]
