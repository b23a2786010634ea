"""Runs the frozen backbone once over each view, so that training reads features from disk."""

import hashlib
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
from tqdm import tqdm

from mirror_perception.arrays import Array
from mirror_perception.backends import Runner
from mirror_perception.backends.onnx_runtime import OnnxRuntimeRunner
from mirror_perception.files import new_folder
from mirror_perception.segmentation.backbone import DINOV2_SMALL, load_weights
from mirror_perception.segmentation.dinov2 import build_backbone
from mirror_perception.segmentation.graphs import quantize_backbone
from mirror_training.datasets.labelled import Source
from mirror_training.datasets.pasting.composites import composite
from mirror_training.datasets.views import random_view, views_of
from mirror_training.networks.compact import IMAGE_SIZE

Views = dict[str, Array]
"""Memory-mapped arrays with one row per view: `features`, and the layers that `views_of` gives."""

_VERSION = 2
"""Raise it whenever views are cut, pasted or labelled differently."""
_MOST_VIEWS = 12
_COMPOSITES_PER_FRAME = 3
_MOST_COMPOSITES = 6000


class FeatureCache:
    def __init__(self, folder: Path, backbone_folder: Path | None = None) -> None:
        self._folder, self._backbone_folder = folder, backbone_folder

    def views(self, source: Source) -> Views:
        """Each picture whole, and crops of it."""
        folder = self._folder / _fingerprint(source, "views")
        if not folder.exists():
            rng, counts = np.random.default_rng(0), _view_counts(source)
            views = (
                view
                for name, count in zip(source.names, counts, strict=True)
                for view in views_of(rng, source.read(name), count)
            )
            self._extract(views, sum(counts), f"Features of {source.path.name}", folder)
        return _load(folder)

    def composites(self, source: Source) -> Views:
        """Frames of a source that has masks, with mirrors and look-alikes pasted in."""
        folder = self._folder / _fingerprint(source, "composites")
        if not folder.exists():
            count = min(_COMPOSITES_PER_FRAME * len(source.names), _MOST_COMPOSITES)
            generators = (np.random.default_rng([1, number]) for number in range(count))
            views = (random_view(rng, composite(rng, source)) for rng in generators)
            self._extract(views, count, f"Pasting into {source.path.name}", folder)
        return _load(folder)

    @cached_property
    def _backbone(self) -> Runner:
        """In INT8, which is faster, and is what the heads will be given on a CPU."""
        weights = load_weights(DINOV2_SMALL, self._backbone_folder)
        with tempfile.TemporaryDirectory() as scratch:
            full, small = Path(scratch) / "fp32.onnx", Path(scratch) / "int8.onnx"
            onnx.save(build_backbone(weights, IMAGE_SIZE, DINOV2_SMALL.layers), full)
            quantize_backbone(full, small)
            return OnnxRuntimeRunner(small.read_bytes())

    def _extract(self, views: Iterator[Views], count: int, title: str, folder: Path) -> None:
        backbone, arrays = self._backbone, Views()
        with new_folder(folder) as out:
            for row, view in enumerate(tqdm(views, title, count)):
                features = backbone.run({"image": view["image"][None]}, ["features"])["features"]
                view["features"] = features[0].transpose(1, 2, 0).astype(np.float16)
                for layer, values in view.items():
                    if layer not in arrays:
                        path, shape = out / f"{layer}.npy", (count, *values.shape)
                        arrays[layer] = np.lib.format.open_memmap(path, "w+", values.dtype, shape)
                    arrays[layer][row] = values


def _load(folder: Path) -> Views:
    return {path.stem: np.load(path, mmap_mode="r") for path in folder.glob("*.npy")}


def _view_counts(source: Source) -> list[int]:
    """Frames with a mirror are scarce, so each gives more views. Reading all finds bad files."""
    masks = (source.read(name).mask for name in source.names)
    has_mirror = [None if mask is None else bool(mask.any()) for mask in masks]
    totals = Counter(has_mirror)
    if source.rendered or totals[None]:
        return [1] * len(has_mirror)
    many = int(np.clip(round(1.5 * totals[False] / max(totals[True], 1)), 2, _MOST_VIEWS))
    return [many if found else 2 for found in has_mirror]


def _fingerprint(source: Source, kind: str) -> str:
    root = source.path.resolve()
    files = [(path, path.stat()) for path in sorted(root.glob("*/**/*.*"))]
    state = [(str(path), stat.st_size, stat.st_mtime_ns) for path, stat in files]
    return hashlib.sha256(repr((_VERSION, kind, DINOV2_SMALL, state)).encode()).hexdigest()[:16]
