"""Checks that a mirror's confidence tells right planes from wrong ones."""

from itertools import pairwise

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.fitting.joining import mirrors_in
from mirror_perception.fitting.plane_fit import LEAST_CONFIDENCE
from mirror_perception.fitting.sampled_frame import SampledFrame
from mirror_training.evaluation.tables import text_table

_BOUNDS = (0.0, LEAST_CONFIDENCE, 0.7, 0.9, 1.0)


def whole_and_halves(mask: Array) -> list[Array]:
    """Whole masks give too few wrong planes to judge by, so each half is tried alone as well."""
    if not mask.any():
        return []
    middle = np.median(np.argwhere(mask), axis=0)
    upper, left = np.indices(mask.shape) < middle[:, None, None]
    return [mask, mask & upper, mask & ~upper, mask & left, mask & ~left]


class ConfidenceScores:
    """Scores the best plane of each mirror, also where it was too doubtful to be published."""

    def __init__(self) -> None:
        self._planes: list[tuple[float, float]] = []

    def add(self, mask: Array, metres: Array, camera: Camera, truth: Array) -> None:
        for part in whole_and_halves(mask):
            for fit in mirrors_in(SampledFrame(part, metres, camera))[0]:
                pixels = fit.region.sample(200)
                known = np.isfinite(truth[pixels])
                if len(fit.planes) and known.mean() > 0.5:
                    x, y, _ = camera.rays(*pixels)[known].T
                    error = np.abs(fit.plane.depth_along(x, y) - truth[pixels][known]).mean()
                    self._planes.append((fit.confidence, float(error)))

    def summary(self) -> dict[str, str]:
        confidence, error = np.reshape(self._planes, (-1, 2)).T
        rows = {}
        for low, high in pairwise(_BOUNDS):
            if len(errors := error[(low <= confidence) & (confidence < high)]):
                name = f"{low:g} to {high:g}" + ", withheld" * (high <= LEAST_CONFIDENCE)
                shares = np.mean(errors <= 0.1), np.mean(~(errors <= 0.3))
                rows[name] = [str(len(errors)), *(f"{share:.0%}" for share in shares)]
        columns = ("planes", "within 10 cm", "30 cm wrong")
        return text_table("confidence", columns, rows) if rows else {}
