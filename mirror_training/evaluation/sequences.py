"""Scores the map without TF: a video is corrected from results that come late and seldom."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import InputError, MotionLostError
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import Pose, rotation_vector
from mirror_perception.core.settings import Settings
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.mapping.view import View
from mirror_perception.pipeline import Observation, Pipeline
from mirror_perception.recordings.folder import FrameFolder, Layer
from mirror_perception.recordings.images import read_depth, read_mask
from mirror_perception.recordings.poses import POSES, read_poses
from mirror_training.evaluation.tables import text_table

PERIOD = 6
"""Frames that the network takes. Each result is as late as that."""
_RATE = 30
_FALSE_AT = 5 * PERIOD
_MOTION_SPAN = 15
_COLUMNS = ("within 5 cm", "ids", "withheld", "false trace", "motion error", "turn error")


@dataclass
class WalkScores:
    """Counted from the first frame in which the map has the mirror."""

    right: int = 0
    total: int = 0
    withheld: int = 0
    ids: set[int] = field(default_factory=set)
    trace: int = 0
    """Frames from the false detection to the last one that shows a trace of it."""
    poses: list[Pose] = field(default_factory=list)


def evaluate_sequences(path: Path, settings: Settings, masks: Path | None) -> dict[str, str]:
    """Frames whose names end alike, after an underscore, are one video."""
    folder = FrameFolder(path, settings.depth_scale)
    truths, given = folder.layer("truth"), masks and Layer(masks)
    finder = "none" if masks else settings.mirror_model
    segmenter, rows = Segmenter(replace(settings, mirror_model=finder, material_model="none")), {}
    poses = dict(zip(folder.names, read_poses(path / POSES, len(folder.names)), strict=True))

    def frames(names: list[str]) -> Iterator[tuple[Frame, Array | None, Array | None]]:
        for name in tqdm(names, "Tracking", unit="frame"):
            frame, mask = folder.read(name), read_mask(given[name]) if given else None
            truth = Depth(read_depth(truths[name]), settings.depth_scale).metres if truths else None
            yield frame, mask, truth

    for video, group in groupby(
        folder.names, lambda n: n.rpartition("_")[2] if "_" in n else "all"
    ):
        names = list(group)
        scores = track(Pipeline(settings, SurfaceMap(), segmenter=segmenter), frames(names))
        tracked = (
            [f"{scores.right / scores.total:.1%}", str(len(scores.ids))] if scores.total else []
        )
        trace = f"{scores.trace} frames" if truths and len(names) > _FALSE_AT else "-"
        motion = _motion_errors(scores.poses, np.array([poses[name].matrix for name in names]))
        rows[video] = [*(tracked or "--"), str(scores.withheld), trace, *motion]
    return text_table(f"a result for every {PERIOD}th frame", _COLUMNS, rows)


def track(
    pipeline: Pipeline, frames: Iterable[tuple[Frame, Array | None, Array | None]]
) -> WalkScores:
    """Takes each frame, any mask that stands in for the network, and the true depth of its mirror.
    With that truth, one result also gets a false detection."""
    scores, false_ids = WalkScores(), set[int]()
    pending: tuple[View, Observation] | None = None
    for number, (frame, mask, truth) in enumerate(frames):
        if (view := pipeline.locate(replace(frame, stamp=number / _RATE))) is None:
            raise InputError("--sequence needs frames with depth")
        scores.poses.append(view.pose)
        if number % PERIOD == 0:
            if pending is not None:
                pipeline.update(*pending)
            seen = pipeline.detect(frame, mask=mask)
            if number == _FALSE_AT and truth is not None:
                seen = replace(seen, mask=seen.mask | _false_mask(truth))
            pending = view, pipeline.fit(frame, view, seen)
        glass = np.zeros(view.metres.shape, bool) if truth is None else np.isfinite(truth)
        try:
            sightings = (result := pipeline.correct(frame, view)).sightings
        except MotionLostError:
            scores.withheld, scores.total = scores.withheld + 1, scores.total + int(glass.sum())
            continue
        for sighting in sightings:
            is_true = glass[sighting.region.window][sighting.region.inside].mean() > 0.3
            (scores.ids if is_true else false_ids).add(sighting.mirror.id)
        if any(sighting.mirror.id in false_ids - scores.ids for sighting in sightings):
            scores.trace = max(number + 1 - _FALSE_AT, 0)
        if scores.ids and truth is not None and (depth := result.depth):
            scores.right += int((np.abs(depth.metres - truth) <= 0.05).sum())
            scores.total += int(glass.sum())
    return scores


def _false_mask(truth: Array) -> Array:
    """A square as far from the mirror as there is room for, above the floor."""
    free = np.isnan(truth).astype(np.uint8)
    free[0] = free[2 * len(free) // 3 :] = free[:, [0, -1]] = 0
    room = cv2.distanceTransform(free, cv2.DIST_C, 3)
    offsets = np.indices(truth.shape) - np.reshape(
        np.unravel_index(room.argmax(), room.shape), (2, 1, 1)
    )
    return np.asarray(np.abs(offsets).max(axis=0) < 0.6 * room.max())


def _motion_errors(found: list[Pose], true: Array) -> list[str]:
    """Medians over every span of frames."""
    if len(found) <= _MOTION_SPAN:
        return ["-", "-"]
    ours, theirs = (
        np.linalg.inv(poses[:-_MOTION_SPAN]) @ poses[_MOTION_SPAN:]
        for poses in (np.array([pose.matrix for pose in found]), true)
    )
    errors = np.linalg.inv(theirs) @ ours
    turns = [np.linalg.norm(rotation_vector(error)) for error in errors]
    moves = np.linalg.norm(errors[:, :3, 3], axis=1)
    return [f"{100 * np.median(moves):.1f} cm", f"{np.degrees(np.median(turns)):.2f} deg"]
