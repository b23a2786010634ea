"""Runs the map's estimator where the truth is known, and keeps its evidence with the answer."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_perception.core.regions import regions_of
from mirror_perception.core.settings import Settings
from mirror_perception.mapping.classifier import Chances
from mirror_perception.mapping.evidence import MEMORY, Evidence
from mirror_perception.mapping.level import Level
from mirror_perception.mapping.projection import Projection
from mirror_perception.mapping.single_frame import judge_alone
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.mapping.update import Matches
from mirror_perception.mapping.view import dilated
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import read_depth, read_labels, read_mask
from mirror_training.datasets.weak_labels import WINDOW
from mirror_training.scenes.cases import CASES, case_shot
from mirror_training.scenes.detectors import drawn
from mirror_training.scenes.random_drives import RandomDrive
from mirror_training.scenes.ray_caster import RayCaster
from mirror_training.scenes.render import pinhole
from mirror_training.scenes.sensor import roughened

MIRROR, GLASS, OPENING, SOLID = range(len(Chances._fields))
_RATE = 2.5
"""Views a second, about what a CPU's network gives."""
_ALONE_EVERY = 4
"""Views of a drive, of which one is also judged as a single frame."""
_SAME_RANGE = 0.25
"""The share by which a plane may miss a mirror's range, and still be that mirror's."""
_RELIEF = 0.15
"""Metres behind a plane, up to which a thing is solid rather than an opening."""
_MAJORITY = 0.6
_NEARLY_ALL = 0.8
_LEAST_OBJECT = 0.01
"""Of the image."""
_REAL_REPEATS = 6
"""Real mirrors are few, so each is marked in several ways."""
_FOOT = 3
"""Coarse pixels below an opening, in which the floor shows that it is passable."""


@dataclass(frozen=True, eq=False)
class Truth:
    """(H, W) images."""

    depth: Array
    """Metres to the first opaque surface or mirror; NaN if that is not known."""
    mirrors: Array
    glass_depth: Array | None = None


@dataclass(frozen=True, eq=False)
class Example:
    evidence: Evidence
    answer: int
    surface: int
    """Examples of one surface are not independent."""


def of_drive(seed: int) -> list[Example]:
    drive = RandomDrive(seed, is_varied=True)
    surface_map = SurfaceMap()
    pipeline = Pipeline(Settings("none", "none"), surface_map)
    examples = list[Example]()
    answers: dict[int, set[int | None]] = {}
    for number, moment in enumerate(drive.moments(_RATE)):
        glass_depth = np.where(moment.things.glass > 0, moment.gap_depth, np.nan)
        truth = Truth(moment.truth.true_depth, moment.truth.mask, glass_depth)
        view = pipeline.locate(moment.frame)
        seen = pipeline.fit(moment.frame, view, moment.segmentation(pipeline))
        if moment.scan is not None:
            surface_map.add_scan(*moment.scan)
        examples += _examples(pipeline.update(view, seen).matches, truth, answers)
        if number % _ALONE_EVERY == 0 and seen.detections is not None:
            alone = _examples(judge_alone(moment.frame, seen.detections), truth)
            examples += [replace(each, surface=-number) for each in alone]
    return examples


def of_cases(seed: int) -> list[Example]:
    """One view of each case of the depth benchmark, in rooms of its own."""
    pipeline = Pipeline(Settings("none", "none"))
    examples = list[Example]()
    for number, name in enumerate([*CASES, *3 * ["doorway", "picture", "free-standing"]]):
        rng = np.random.default_rng([seed, number, 1])
        camera = pinhole(256, 192, rng.uniform(58, 75))
        shot = case_shot(name, camera, 1, rng, RayCaster)
        assert shot.given is not None
        truth = Truth(shot.view.true_depth, shot.view.mask)
        for depth in shot.depth, shot.depth * _poorly_measured(rng, shot.given):
            found = _alone(pipeline, Frame(shot.view.color, depth, camera), shot.given, truth)
            examples += [replace(each, surface=len(examples)) for each in found]
    return examples


def _poorly_measured(rng: np.random.Generator, mask: Array) -> Array:
    """bool: the readings that are left by a blank border, or by surroundings that return little."""
    if rng.random() < 1 / 2:
        return mask | (rng.random(mask.shape) < rng.choice([0, 1e-4, 1e-3]))
    is_kept = np.ones_like(mask)
    is_kept[: rng.integers(len(mask) // 2)] = False
    return is_kept & ~(mask & (rng.random() < 1 / 3))


def of_frames(path: Path, names: Sequence[str]) -> list[Example]:
    """Each frame's `mask/` is its mirrors. With `objects/`, one other thing is marked falsely."""
    folder = FrameFolder(path)
    masks, truths, objects = map(folder.layer, ("mask", "truth", "objects"))
    assert masks is not None
    pipeline = Pipeline(Settings("none", "none"))
    examples = list[Example]()
    for name in names:
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        frame = folder.read(name)
        assert frame.depth is not None
        mask = read_mask(masks[name])
        glass = Depth(read_depth(truths[name])).metres if truths else np.nan
        truth = Truth(np.where(mask, glass, frame.depth.metres), mask)
        marks = [mask]
        if objects is not None:
            marks = [drawn(rng, mask) for _ in range(_REAL_REPEATS * mask.any())]
            marks.append(_any_object(rng, read_labels(objects[name]), mask))
        for each in marks:
            found = _alone(pipeline, frame, each, truth)
            examples += [replace(example, surface=len(examples)) for example in found]
        if objects is not None:
            found = _holes(frame, truth)
            examples += [replace(example, surface=len(examples)) for example in found]
    return examples


def _any_object(rng: np.random.Generator, classes: Array, mirrors: Array) -> Array:
    """No window, since nothing says whether the sensor saw through it."""
    fewest = round(_LEAST_OBJECT * classes.size)
    kinds = (each for each in np.unique(classes) if each not in (1, 2, WINDOW))
    regions = [r for each in kinds for r in regions_of((classes == each) & ~mirrors, 0, fewest)]
    if not regions:
        return np.zeros_like(mirrors)
    return roughened(rng, regions[rng.integers(len(regions))].as_mask(classes.shape))


def _alone(pipeline: Pipeline, frame: Frame, mask: Array, truth: Truth) -> Iterator[Example]:
    detections = pipeline.fit(frame, None, pipeline.detect(frame, mask=mask)).detections
    assert detections is not None
    return _examples(judge_alone(frame, detections), truth)


def _holes(frame: Frame, truth: Truth) -> Iterator[Example]:
    """What a camera that stands still makes of the holes in a frame's walls, with no detection."""
    pipeline = Pipeline(Settings("none", "none"), SurfaceMap())
    view = pipeline.locate(frame)
    seen = pipeline.fit(frame, view, pipeline.detect(frame, mask=np.zeros_like(truth.mirrors)))
    for each in _examples(pipeline.update(view, seen).matches, truth):
        yield replace(each, evidence=each.evidence.scaled(MEMORY / 2))


def _examples(
    matches: Matches | None, truth: Truth, earlier: dict[int, set[int | None]] | None = None
) -> Iterator[Example]:
    """The classifier is asked about all of the evidence, the last view's, and that view's depth.
    `earlier` keeps the answers for each surface of a drive."""
    for each in matches.judgements if matches else ():
        number = each.seen.surface.id
        answer = _answer(each.seen, each.region & ~each.seen.hidden, truth)
        asked = [each.latest, each.latest.without_network()]
        if earlier is not None and each.total is not each.latest:
            earlier.setdefault(number, set()).add(answer)
            # The evidence of a surface that has been two things is that of neither.
            if earlier[number] <= {answer, None}:
                asked += [each.total, each.total]
        if answer is not None:
            yield from (Example(evidence, answer, number) for evidence in asked)


def _answer(seen: Projection, region: Array, truth: Truth) -> int | None:
    """None for a mixture, and for what is seen in a mirror."""

    def coarse(image: Array) -> Array:
        size = seen.view.coarse.camera.size
        return cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)

    if not region.any():
        return None
    if seen.on_plane[region].sum() > _NEARLY_ALL * (seen.on_plane | seen.through)[region].sum():
        # Even if it is a mirror, there is nothing to correct.
        return SOLID
    ratios = coarse(truth.depth) / seen.depth
    behind = (ratios - 1) * seen.plane.distance
    is_mirror = coarse(truth.mirrors) > 0
    is_glass = np.zeros_like(is_mirror)
    with np.errstate(invalid="ignore"):
        # A surface without a plane claims no range.
        is_far_off = (np.abs(ratios - 1) > _SAME_RANGE) & seen.surface.has_plane
        if truth.glass_depth is not None:
            is_glass = np.abs(coarse(truth.glass_depth) / seen.depth - 1) < _SAME_RANGE
        is_open = (behind > _RELIEF) & ~is_glass & (is_far_off | ~is_mirror)
        is_solid = (behind <= _RELIEF) & ~is_glass & ~is_mirror
        # Only a detection is worth acting on with a poor plane.
        is_misplaced = (np.abs(behind) > _RELIEF) & (seen.surface.detections == 0)
    classes = is_mirror & ~is_far_off & ~is_misplaced, is_glass, is_open, is_solid
    shares = np.array([each[region].mean() for each in classes])
    if shares[[MIRROR, GLASS]].max() > _MAJORITY:
        return int(shares.argmax())
    if shares[[OPENING, SOLID]].sum() < _NEARLY_ALL or is_mirror[region].mean() > 1 / 2:
        return None
    is_passable = shares[OPENING] > shares[SOLID] and not _has_sill(seen, region & is_open, behind)
    return OPENING if is_passable else SOLID


def _has_sill(seen: Projection, opening: Array, behind: Array) -> bool:
    """Whether most of an opening's columns end on something in its plane that is not the floor.
    `behind` is the metres by which the truth lies behind that plane."""
    columns = np.flatnonzero(opening.any(axis=0))
    lowest = len(opening) - 1 - opening[::-1, columns].argmax(axis=0)
    with np.errstate(invalid="ignore"):
        ends = (behind[:, columns] <= _RELIEF) & (np.arange(len(opening))[:, None] > lowest)
    pixels = ends.argmax(axis=0), columns
    is_floor = dilated(Level.of(seen.view).on_floor, _FOOT)[pixels]
    return bool(np.mean(ends.any(axis=0) & (behind[pixels] > -_RELIEF) & ~is_floor) > 1 / 2)
