"""The depth benchmark: ours beside the baselines, over all frames and by case."""

from collections import defaultdict

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_training.evaluation.baselines import BASELINES
from mirror_training.evaluation.confidence import ConfidenceScores
from mirror_training.evaluation.depth import SurfaceScores, is_false_wall
from mirror_training.evaluation.places import PlaceScores
from mirror_training.evaluation.tables import text_table

_OURS = "our correction"
_METHODS = (_OURS, *BASELINES)
_ALL = ""


class DepthBenchmark:
    """A frame's case is what follows the last underscore in its name."""

    def __init__(self) -> None:
        self._surfaces: dict[tuple[str, str], SurfaceScores] = defaultdict(SurfaceScores)
        self._left_alone: dict[str, list[list[bool]]] = defaultdict(list)
        self._confidence = ConfidenceScores()
        self._places = PlaceScores()

    def add(
        self, name: str, camera: Camera, before: Array, after: Array, mask: Array, truth: Array
    ) -> None:
        """`mask` is what the correction was handed. Depths are metres, NaN for no reading."""
        case = name.rpartition("_")[2] if "_" in name else _ALL
        self._places.add(case, before, after, truth)
        answers = [after, *(baseline(before, mask, camera) for baseline in BASELINES.values())]
        if np.isfinite(truth).any():
            self._confidence.add(mask, before, camera, truth)
            for method, answer in zip(_METHODS, answers, strict=True):
                for group in {case, _ALL}:
                    self._surfaces[group, method].add(answer, truth)
        elif mask.any():
            self._left_alone[case].append([not is_false_wall(before, a) for a in answers])

    def summary(self) -> dict[str, str]:
        scores: dict[str, str] = {}
        if self._surfaces:
            overall = {method: self._surfaces[_ALL, method] for method in _METHODS}
            rows = {
                method: [f"{s.rmse:.3f} m", f"{s.within:.1%}", f"{s.wrong:.2%}", str(s.refused)]
                for method, s in overall.items()
            }
            scores |= overall[_OURS].summary()
            scores |= text_table("depth", ("RMSE", "within 5 cm", "30 cm wrong", "refused"), rows)
        if cases := sorted({case for case, _ in self._surfaces} - {_ALL}):
            rows = {case: self._case_row(case) for case in cases}
            scores |= text_table("within 5 cm, by case", ("frames", *_METHODS), rows)
        if self._left_alone:
            rows = {
                case or "all": [str(len(kept)), *(f"{share:.1%}" for share in np.mean(kept, 0))]
                for case, kept in sorted(self._left_alone.items())
            }
            scores |= text_table("false masks that make no wall", ("frames", *_METHODS), rows)
        return scores | self._places.summary() | self._confidence.summary()

    def _case_row(self, case: str) -> list[str]:
        scores = [self._surfaces[case, method] for method in _METHODS]
        return [str(scores[0].frames), *(f"{score.within:.1%}" for score in scores)]
