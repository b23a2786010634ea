"""Chooses a region's plane, and says how far it can be trusted."""

from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.plane import Plane
from mirror_perception.core.regions import Region
from mirror_perception.fitting.candidates import propose
from mirror_perception.fitting.cues import cues_for
from mirror_perception.fitting.mounting import on_glass, with_relief
from mirror_perception.fitting.ranking import rank, shipped_weights
from mirror_perception.fitting.readings import Readings, closeness
from mirror_perception.fitting.rim import Rim, rim_of
from mirror_perception.fitting.sampled_frame import SampledFrame

LEAST_CONFIDENCE = 0.4
"""Below this a plane is not published."""
_WELL_HELD = 0.3
_WIDENING = 16
FEWEST_STATIONS = 12
GLASS_SAMPLES = 150


@dataclass(frozen=True, eq=False)
class Fit:
    region: Region
    rim: Rim
    glass: Readings
    """A sample of the region."""
    planes: Array
    """(M, 3) coefficients, the best first. There may be none."""
    confidence: float
    widening: int = 0
    """Steps outside the region's border at which the rim was found."""

    @property
    def established(self) -> bool:
        return self.confidence >= LEAST_CONFIDENCE

    @property
    def plane(self) -> Plane:
        """Of the glass, which may stand off from the best of `planes`."""
        plane = on_glass(self.planes[0], self.rim, self.glass)
        return Plane.from_inverse_depth(with_relief(plane, self.rim, shipped_weights().relief))

    @property
    def share(self) -> float:
        """Of the rim, that lies on the best plane."""
        return float(self.support(self.planes[0])) if len(self.planes) else 0.0

    def support(self, planes: Array) -> Array:
        """The share of the rim that lies on (3,) or each of (M, 3) planes."""
        return np.asarray(closeness(self.rim.edge.behind(planes)).sum(-1) / max(len(self.rim), 1))


def fit_region(region: Region, sampled: SampledFrame) -> Fit:
    glass = sampled.read(*region.sample(GLASS_SAMPLES))
    fit = _fit(region, glass, sampled, 0)
    if fit.share > _WELL_HELD:
        return fit
    # A bevel, a shiny frame or a timid mask can leave reflections well outside the border.
    wider = _fit(region, glass, sampled, _WIDENING)
    return wider if wider.share > max(fit.share + 0.15, _WELL_HELD) else fit


def _fit(region: Region, glass: Readings, sampled: SampledFrame, widening: int) -> Fit:
    rim = rim_of(region, sampled, widening)
    if len(rim) < FEWEST_STATIONS or not len((found := propose(rim, glass, sampled.axes)).planes):
        return Fit(region, rim, glass, np.empty((0, 3)), 0.0)
    weights = shipped_weights()
    ranking = rank(found, cues_for(found, rim, glass, sampled), glass, weights.cues)
    return Fit(region, rim, glass, ranking.planes, ranking.confidence(weights.confidence), widening)
