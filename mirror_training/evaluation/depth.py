"""What correction did to depth. Images are (H, W) metres, NaN for no reading."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.regions import regions_of

_CLEARLY = 0.10
_RIM_PIXELS = 10


def is_false_wall(before: Array, after: Array) -> bool:
    """For a mirror-free frame: over 0.5% of the pixels changed by more than 10 cm."""
    change = np.abs(np.nan_to_num(after) - np.nan_to_num(before))
    return bool(np.mean(change > _CLEARLY) > 0.005)


class WallScores:
    """Scores that need only labelled masks: a mirror cannot lie behind all of its own rim."""

    def __init__(self) -> None:
        self._false_walls: list[bool] = []
        self._found = self._solid_before = self._solid_after = 0

    def add(self, before: Array, after: Array, found: Array, label: Array) -> None:
        if not label.any():
            self._false_walls.append(is_false_wall(before, after))
        for region in regions_of(label, _RIM_PIXELS, fewest_pixels=1):
            window = region.window
            near = region.distance() <= _RIM_PIXELS
            rim = before[window][near & ~(label | found)[window]]
            if np.isfinite(rim).any():
                pixels, limit = region.inside & found[window], np.nanpercentile(rim, 95) + _CLEARLY
                self._found += pixels.sum()
                self._solid_before += (before[window][pixels] <= limit).sum()
                self._solid_after += (after[window][pixels] <= limit).sum()

    def summary(self) -> dict[str, str]:
        scores = {}
        if self._found:
            before, after = self._solid_before / self._found, self._solid_after / self._found
            scores["found mirror pixels that are solid"] = f"{after:.1%} (before: {before:.1%})"
        if walls := self._false_walls:
            scores["false walls"] = f"{sum(walls)} of {len(walls)} ({np.mean(walls):.1%})"
        return scores


class SurfaceScores:
    """Scores against measured or rendered truth, per frame and then averaged."""

    def __init__(self) -> None:
        self._errors: list[float] = []
        self._shares: list[float] = []
        self._wrong: list[float] = []
        self._refused: list[bool] = []

    def add(self, after: Array, truth: Array) -> None:
        known = np.isfinite(truth)
        if not known.any():
            return
        error = np.abs(np.nan_to_num(after[known]) - truth[known])
        self._refused.append(bool(np.isnan(after[known]).mean() > 0.5))
        self._errors.append(float(np.sqrt(np.mean(error**2))))
        self._shares.append(0.0 if self._refused[-1] else float(np.mean(error <= 0.05)))
        self._wrong.append(float(np.mean((error > 0.3) & np.isfinite(after[known]))))

    @property
    def frames(self) -> int:
        return len(self._errors)

    @property
    def rmse(self) -> float:
        # Up to 5% of frames may be refused; further refusals count with their full error.
        excused = np.flatnonzero(self._refused)[: self.frames // 20]
        return float(np.delete(self._errors, excused).mean())

    @property
    def within(self) -> float:
        """The share of pixels within 5 cm."""
        return float(np.mean(self._shares))

    @property
    def wrong(self) -> float:
        """The share of pixels with a depth that is over 30 cm off."""
        return float(np.mean(self._wrong))

    @property
    def refused(self) -> int:
        return sum(self._refused)

    def summary(self) -> dict[str, str]:
        if not self.frames:
            return {}
        return {
            "surface RMSE": f"{self.rmse:.3f} m",
            "surface within 5 cm": f"{self.within:.1%}",
            "surfaces refused": f"{self.refused} of {self.frames}",
        }
