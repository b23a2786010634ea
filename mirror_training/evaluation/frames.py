"""Scores a labelled frame folder."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import size_of
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import Settings
from mirror_perception.correction.result import Result
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder, Layer
from mirror_perception.recordings.images import read_depth, read_labels, read_mask
from mirror_training.evaluation.benchmark import DepthBenchmark
from mirror_training.evaluation.conditions import Condition
from mirror_training.evaluation.depth import WallScores
from mirror_training.evaluation.kinds import KindScores
from mirror_training.evaluation.masks import COLUMNS, MaskScores
from mirror_training.evaluation.tables import MSD_ROWS, table

Answer = Callable[[str, Frame], Result]


def evaluate_frames(
    path: Path,
    settings: Settings,
    results: Path | None = None,
    masks: Path | None = None,
    condition: Condition | None = None,
    *,
    by_kind: bool = False,
) -> dict[str, str]:
    """Scores the stored `results`, or else the pipeline, which uses `masks` if they are given."""
    folder = FrameFolder(path, settings.depth_scale)
    labels, truths = folder.layer("mask"), folder.layer("truth")
    if labels is None:
        raise InputError(f"{path} has no mask/ folder to score against")
    answer = _stored(results) if results else _computed(settings, masks)
    overlap, walls, surfaces = MaskScores(), WallScores(), DepthBenchmark()
    glass_labels = None if condition else folder.layer("glass")
    kinds = KindScores(by_kind=by_kind)
    scored = 0
    for name in tqdm(folder.names, "Scoring", unit="frame"):
        label = read_mask(labels[name])
        frame = folder.read(name, like=label)
        if condition is not None:
            if (changed := condition(frame, label)) is None:
                continue
            (frame, label), truths = changed, None
        result, scored = answer(name, frame), scored + 1
        truth = Depth(read_depth(truths[name]), settings.depth_scale).metres if truths else None
        glass_label = np.zeros_like(label)
        if glass_labels and name in glass_labels:
            glass_label = read_mask(glass_labels[name])
        depth = result.depth.raw if result.depth else None
        images = [label, glass_label, result.mask, truth, depth]
        if sizes := {size_of(image) for image in images if image is not None} - {frame.size}:
            raise InputError(
                f"frame {name} is {frame.size}, but a label or result is {sizes.pop()}"
            )
        overlap.add(
            result.mask, label, result.probability if result.refined is None else result.refined
        )
        glass = np.zeros_like(label) if result.glass_mask is None else result.glass_mask
        kinds.add(name, result.mask, label, glass, glass_label)
        if frame.depth is not None and result.depth is not None:
            walls.add(frame.depth.metres, result.depth.metres, result.mask, label)
            if truth is not None and frame.camera is not None:
                depths = frame.depth.metres, result.depth.metres
                surfaces.add(name, frame.camera, *depths, _handed_in(result, settings), truth)
    scores = {"frames": str(scored)} | overlap.summary()
    scores |= walls.summary() | surfaces.summary()
    if by_kind or glass_labels:
        scores |= kinds.summary()
    if overlap.paper_row is not None:
        # MSD is photos without depth.
        rows = {"ours": overlap.paper_row, **(MSD_ROWS if folder.camera is None else {})}
        scores |= table("mean of the frames with a mirror", COLUMNS, rows)
    return scores


def _handed_in(result: Result, settings: Settings) -> Array:
    """The mask before the geometry moved its outline, so that baselines start from the same."""
    probability = result.probability if result.refined is None else result.refined
    return result.mask if probability is None else probability >= settings.mirror_threshold


def _computed(settings: Settings, masks: Path | None) -> Answer:
    if not settings.second_opinion:
        settings = replace(settings, material_model="none")
    given = masks and Layer(masks)
    pipeline = Pipeline(replace(settings, mirror_model="none") if masks else settings)

    def answer(name: str, frame: Frame) -> Result:
        mask = read_mask(given[name]) if given else None
        return pipeline.process(frame, mask=mask, materials=False)

    return answer


def _stored(results: Path) -> Answer:
    masks = Layer(results / "mask")
    depths = Layer(results / "depth") if (results / "depth").is_dir() else None
    chances = Layer(results / "probability") if (results / "probability").is_dir() else None
    panes = Layer(results / "glass") if (results / "glass").is_dir() else None

    def answer(name: str, frame: Frame) -> Result:
        depth = None
        if depths and frame.depth:
            raw = read_depth(depths[name])
            depth = Depth(raw, frame.depth.scale if raw.dtype == frame.depth.raw.dtype else 0)
        probability = read_labels(chances[name]) / 255 if chances else None
        glass = read_mask(panes[name]).astype(np.float32) if panes and name in panes else None
        return Result(read_mask(masks[name]), [], depth, probability=probability, glass=glass)

    return answer
