"""Turns a mask into planes and outlines. Whether each is a mirror is for the map to say."""

from dataclasses import dataclass, field, replace

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.mirror import TOO_SMALL, Mirror, RangeSource, Rejection, Sighting
from mirror_perception.core.pose import CameraMount
from mirror_perception.core.regions import Region
from mirror_perception.fitting.joining import mirrors_in
from mirror_perception.fitting.outline import snapped
from mirror_perception.fitting.plane_fit import Fit, fit_region
from mirror_perception.fitting.readings import closeness
from mirror_perception.fitting.rim import rim_of
from mirror_perception.fitting.sampled_frame import SampledFrame

_MOST_SPECKS = 8
"""That are listed as rejected."""
_FAR_SIDE = 80
"""A percentile of a rim's depths."""


@dataclass(frozen=True, eq=False)
class Detections:
    sightings: list[Sighting] = field(default_factory=list)
    """They do not overlap."""
    rejections: list[Rejection] = field(default_factory=list)


def locate(
    mask: Array,
    metres: Array,
    camera: Camera,
    mount: CameraMount | None = None,
    probability: Array | None = None,
) -> Detections:
    """`mask` is (H, W) bool and `metres` (H, W), NaN for no reading."""
    if not mask.any():
        return Detections()
    sampled = SampledFrame(mask, metres, camera, mount)
    fits, left_over, specks = mirrors_in(sampled)
    taken = np.zeros_like(mask)
    for region in [*(fit.region for fit in fits), *left_over]:
        taken[region.window] |= region.inside

    sightings = [_with_plane(fit, sampled, taken) for fit in fits if fit.established]
    doubtful = [fit for fit in fits if not fit.established]
    if sightings and doubtful:
        # A mirror that is solid now can be the missing rim of its neighbour in a corner.
        sampled = _with_solid(sightings, sampled)
        doubtful = [fit_region(fit.region, sampled) for fit in doubtful]
    for fit in doubtful:
        if fit.established:
            sightings.append(_with_plane(fit, sampled, taken))
        else:
            sighting = _without_plane(fit.region, fit.confidence, sampled)
            sightings.append(replace(sighting, best_guess=fit.plane if len(fit.planes) else None))
    sightings += [_without_plane(region, 0.0, sampled) for region in left_over]

    def peak(region: Region) -> float:
        if probability is None:
            return 1.0
        return float(probability[region.window][region.inside].max())

    return Detections(
        [replace(each, probability=peak(each.region)) for each in sightings],
        [Rejection(region, TOO_SMALL, peak(region)) for region in specks[:_MOST_SPECKS]],
    )


def _with_plane(fit: Fit, sampled: SampledFrame, taken: Array) -> Sighting:
    """Adds the mirror's pixels to `taken`."""
    plane = fit.plane
    glass = plane.depth_in(sampled.camera, fit.region.window)
    region = snapped(fit.region, glass, sampled, taken, fit.widening)
    taken[region.window] |= region.inside
    outline = plane.points_along(sampled.camera.rays(*region.corners()))
    edge = fit.rim.edge
    support = plane.points_along(edge.rays[closeness(edge.behind(fit.planes[0]) / 2) > 0])
    return Sighting(
        Mirror(0, plane, outline, fit.confidence),
        region,
        glass,
        stepped=fit.rim.discontinuity,
        support=support if len(support) else outline,
        detected=fit.region,
    )


def _with_solid(sightings: list[Sighting], sampled: SampledFrame) -> SampledFrame:
    mask, metres = sampled.mask.copy(), sampled.metres.copy()
    for sighting in sightings:
        window, inside = sighting.region.window, sighting.region.inside
        mask[window] &= ~inside
        if sighting.limit is not None:
            np.fmin(metres[window], sighting.limit, out=metres[window], where=inside)
    return SampledFrame(mask, metres, sampled.camera, sampled.mount)


def _without_plane(region: Region, confidence: float, sampled: SampledFrame) -> Sighting:
    """It stands at the rim's far side, since what is nearer than that may be before the glass."""
    rim = rim_of(region, sampled)
    source = RangeSource.RIM
    if not len(readings := 1 / rim.edge.inverse[rim.sunken < 1]):
        readings = sampled.metres[~sampled.mask & np.isfinite(sampled.metres)]
        source = RangeSource.REST_OF_FRAME if len(readings) else RangeSource.NOTHING
    depth = float(np.percentile(readings, _FAR_SIDE)) if len(readings) else np.nan
    outline = sampled.camera.rays(*region.corners()) * depth
    mirror = Mirror(0, None, outline[np.isfinite(outline[:, 2])], confidence)
    limit = np.full(region.inside.shape, depth, np.float32)
    return Sighting(mirror, region, limit, source, rim.discontinuity)
