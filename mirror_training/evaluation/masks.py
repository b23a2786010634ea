"""How well mirror masks match their labels."""

import numpy as np

from mirror_perception.core.arrays import Array

COLUMNS = ("IoU", "mirror acc.", "pixel acc.", "F", "MAE", "BER")
_BETA_SQUARED = 0.3
_SPECK = 0.005


class MaskScores:
    def __init__(self) -> None:
        self._both = self._either = 0
        self._per_frame: list[tuple[float, ...]] = []
        self._masked: list[bool] = []

    def add(self, found: Array, label: Array, probability: Array | None = None) -> None:
        """(H, W) each. Without a probability, the mask stands in for it."""
        self._both += int((found & label).sum())
        self._either += int((found | label).sum())
        if label.any():
            soft = found.astype(np.float32) if probability is None else probability
            self._per_frame.append(_paper_scores(found, label, soft))
        else:
            self._masked.append(is_masked(found))

    @property
    def pooled_iou(self) -> float | None:
        return self._both / self._either if self._per_frame else None

    @property
    def paper_row(self) -> tuple[float, ...] | None:
        """MirrorNet's metrics in the order of `COLUMNS`, averaged over the frames with a mirror."""
        return tuple(np.mean(self._per_frame, axis=0)) if self._per_frame else None

    def summary(self) -> dict[str, str]:
        scores = {"frames with a mirror": str(len(self._per_frame))}
        if self.pooled_iou is not None:
            scores["mirror pooled IoU"] = f"{self.pooled_iou:.3f}"
        if masked := self._masked:
            share = f"{sum(masked)} of {len(masked)} ({np.mean(masked):.1%})"
            scores["mirror-free frames masked"] = share
        return scores


def is_masked(found: Array) -> bool:
    """Whether a mask holds more than a speck."""
    return bool(found.mean() > _SPECK)


def _paper_scores(found: Array, label: Array, probability: Array) -> tuple[float, ...]:
    hits, others = (found & label).sum(), (~label).sum()
    recall, precision = hits / label.sum(), hits / max(found.sum(), 1)
    specificity = (~found & ~label).sum() / others if others else 1.0
    f = (
        (1 + _BETA_SQUARED) * precision * recall / (_BETA_SQUARED * precision + recall)
        if hits
        else 0
    )
    return (
        100 * hits / (found | label).sum(),
        recall,
        np.mean(found == label),
        f,
        float(np.abs(probability - label).mean()),
        100 * (1 - (recall + specificity) / 2),
    )
