"""Fits the chance that a detection is a mirror, on frames that the model was not trained on."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import size_of
from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_perception.detection.calibration import describe_regions
from mirror_perception.inference.models.manifest import Calibration
from mirror_training.datasets.inventory import fingerprint
from mirror_training.datasets.labelled import Example, Source

_MOST_FRAMES = 400
"""Of each folder."""
_OUTLINES = (0.3, 0.4, 0.5, 0.6)
_AS_GOOD = 0.005
"""Of mean IoU. The lowest outline that is as good as the best lets a low threshold find most."""
_AS_IT_IS = np.array([0.0, 0.0, 0.0, 1.0])
"""The prior, which a few frames move little: a region's chance is its mean probability."""
_PRIOR_DEVIATION = np.array([2.0, 0.4, 0.5, 0.5])
"""That of depth is narrow: only a dozen detections with depth may be there to set it."""
_FEWEST_FALSE = 5
_FULL_WEIGHT = 0.005
"""The share of the frame from which a region counts in full. A speck makes no wall."""
_MIRROR_FREE_WEIGHT = 2.0
"""Of a frame without a mirror. A robot sees more of those than a labelled folder holds."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Trial:
    """What a network made of a labelled frame. Both maps are (h, w)."""

    probability: Array
    label: Array
    has_depth: bool


def calibrate(
    find: Callable[[Frame], Array], sources: Sequence[Source], trained_on: Collection[int]
) -> Calibration | None:
    """`find` gives the mirror map. None if no frame that is new to the network shows a mirror."""
    seen = set(trained_on)
    trials = [_tried(find, example) for source in sources for example in _unseen(source, seen)]
    if not any(trial.label.any() for trial in trials):
        _log.warning(
            "The model is not calibrated. For that, give --frames a folder with mask/ that it was "
            "not trained on, and in which some frames show a mirror."
        )
        return None
    return fit(trials)


def fit(trials: Sequence[Trial]) -> Calibration:
    overlaps = {outline: _mean_iou(trials, outline) for outline in _OUTLINES}
    outline = next(o for o, iou in overlaps.items() if iou >= max(overlaps.values()) - _AS_GOOD)
    parts = zip(*(_regions(trial, outline) for trial in trials), strict=True)
    evidence, is_mirror, importance = map(np.concatenate, parts)
    weights = _regression(evidence, is_mirror, importance)
    if (~is_mirror).sum() < _FEWEST_FALSE:
        # One building's frames would teach it that every detection is a mirror.
        weights = _AS_IT_IS
    bias, with_depth, peak, mean = weights.round(3).tolist()
    finding = (
        f"on {len(trials)} frames that it was not trained on, "
        f"with {is_mirror.sum()} true and {(~is_mirror).sum()} false detections"
    )
    return Calibration(outline, bias, with_depth, peak, mean, finding)


def _unseen(source: Source, seen: set[int]) -> Iterator[Example]:
    """It adds to `seen`, so that a picture that is in two folders counts once."""
    full = len(seen) + _MOST_FRAMES
    for number in tqdm(np.random.default_rng(0).permutation(len(source.names)), "Calibrating"):
        example = source.read(source.names[number])
        if (mark := fingerprint(example.color)) not in seen:
            seen.add(mark)
            yield example
        if len(seen) == full:
            return


def _tried(find: Callable[[Frame], Array], example: Example) -> Trial:
    assert example.mask is not None
    depth = None if example.depth is None else Depth(example.depth)
    probability = find(Frame(example.color, depth, example.camera))
    label = cv2.resize(example.mask.astype(np.float32), size_of(probability)) > 0.5
    return Trial(probability, label, depth is not None)


def _mean_iou(trials: Sequence[Trial], outline: float) -> float:
    pairs = ((t.probability >= outline, t.label) for t in trials if t.label.any())
    return float(np.mean([(found & label).sum() / (found | label).sum() for found, label in pairs]))


def _regions(trial: Trial, outline: float) -> tuple[Array, Array, Array]:
    """For each region: its evidence, whether most of it is mirror, and how much it counts."""
    regions, evidence = describe_regions(trial.probability, outline, trial.has_depth)
    areas, hits = (np.bincount(regions.ravel(), w)[1:] for w in (None, trial.label.ravel()))
    importance = np.minimum(areas / regions.size / _FULL_WEIGHT, 1)
    if not trial.label.any():
        importance *= _MIRROR_FREE_WEIGHT
    return evidence, hits > areas / 2, importance


def _regression(evidence: Array, is_mirror: Array, importance: Array) -> Array:
    """Logistic regression with a Gaussian prior, by damped Newton steps."""
    weights, precision = _AS_IT_IS.copy(), np.diag(_PRIOR_DEVIATION**-2)
    for _ in range(100):
        chance = 1 / (1 + np.exp(-evidence @ weights))
        gradient = evidence.T @ (importance * (chance - is_mirror)) + precision @ (
            weights - _AS_IT_IS
        )
        hessian = (evidence.T * importance * chance * (1 - chance)) @ evidence + precision
        step = np.linalg.solve(hessian, gradient)
        weights -= step / max(1, 2 * np.linalg.norm(step))
    return weights
