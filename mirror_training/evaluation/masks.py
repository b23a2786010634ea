"""How well mirror masks match their labels."""

import numpy as np

from mirror_perception.arrays import Array


class MaskScores:
    def __init__(self) -> None:
        self._both = self._either = 0
        self._per_frame: list[float] = []

    def add(self, found: Array, label: Array) -> None:
        both, either = int((found & label).sum()), int((found | label).sum())
        self._both += both
        self._either += either
        if label.any():
            self._per_frame.append(both / either)

    def summary(self) -> dict[str, str]:
        scores = {"frames with a mirror": str(len(self._per_frame))}
        if self._per_frame:
            scores["mirror pooled IoU"] = f"{self._both / self._either:.3f}"
            scores["mean IoU of mirror frames"] = f"{np.mean(self._per_frame):.3f}"
        return scores
