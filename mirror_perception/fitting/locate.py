"""Turns a mask into mirrors: one plane and outline for each."""

from dataclasses import dataclass, field, replace

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.depth import LEAST_REFLECTION
from mirror_perception.core.mirror import (
    DOORWAY,
    TOO_SMALL,
    UNBROKEN,
    Mirror,
    RangeSource,
    Rejection,
    Sighting,
)
from mirror_perception.core.pose import CameraMount
from mirror_perception.core.regions import Region
from mirror_perception.fitting.doorway import is_doorway
from mirror_perception.fitting.joining import mirrors_in
from mirror_perception.fitting.outline import snapped
from mirror_perception.fitting.plane_fit import Fit, fit_region
from mirror_perception.fitting.readings import closeness
from mirror_perception.fitting.rim import rim_of
from mirror_perception.fitting.sampled_frame import SampledFrame

_MOST_SPECKS = 8
"""That are listed as rejected."""


@dataclass(frozen=True, eq=False)
class Detections:
    sightings: list[Sighting] = field(default_factory=list)
    """They do not overlap."""
    rejections: list[Rejection] = field(default_factory=list)


def locate(
    mask: Array,
    metres: Array,
    camera: Camera,
    color: Array,
    mount: CameraMount | None = None,
    probability: Array | None = None,
) -> Detections:
    """`mask` is (H, W) bool and `metres` (H, W), NaN for no reading."""
    if not mask.any():
        return Detections()
    sampled, taken = SampledFrame(mask, metres, camera, mount), np.zeros_like(mask)
    fits, left_over, specks = mirrors_in(sampled)
    for region in [*(fit.region for fit in fits), *left_over]:
        taken[region.window] |= region.inside
    doorways = [fit for fit in fits if is_doorway(fit, sampled, color)]
    fits = [fit for fit in fits if fit not in doorways]

    sightings = list[Sighting]()
    for fit in (fit for fit in fits if fit.established):
        sightings.append(_with_plane(len(sightings) + 1, fit, sampled, taken))
    doubtful = [fit for fit in fits if not fit.established]
    if sightings and doubtful:
        # A mirror that is solid now can be the missing rim of its neighbour in a corner.
        sampled = _with_solid(sightings, sampled)
        doubtful = [fit_region(fit.region, sampled) for fit in doubtful]
    unbroken = [fit for fit in doubtful if not fit.established and _is_seamless(fit, sampled)]
    for fit in (fit for fit in doubtful if fit not in unbroken):
        number = len(sightings) + 1
        sightings.append(
            _with_plane(number, fit, sampled, taken)
            if fit.established
            else _without_plane(number, fit.region, fit.confidence, sampled)
        )
    for region in left_over:
        sightings.append(_without_plane(len(sightings) + 1, region, 0.0, sampled))

    rejected = [(fit.region, UNBROKEN) for fit in unbroken]
    rejected += [(region, TOO_SMALL) for region in specks[:_MOST_SPECKS]]

    def peak(region: Region) -> float:
        return (
            1.0 if probability is None else float(probability[region.window][region.inside].max())
        )

    return Detections(
        [replace(each, probability=peak(each.region)) for each in sightings],
        [
            Rejection(f.region, DOORWAY, peak(f.region), _as_fitted(0, f, f.region, None, sampled))
            for f in doorways
        ]
        + [Rejection(region, reason, peak(region)) for region, reason in rejected],
    )


def _with_plane(number: int, fit: Fit, sampled: SampledFrame, taken: Array) -> Sighting:
    """Adds the mirror's pixels to `taken`."""
    plane, region, glass = fit.plane, fit.region, None
    if not _is_solid(fit, sampled) and not _is_seamless(fit, sampled):
        glass = plane.depth_in(sampled.camera, region.window)
        region = snapped(region, glass, sampled, taken, fit.widening)
        taken[region.window] |= region.inside
    return _as_fitted(number, fit, region, glass, sampled)


def _as_fitted(
    number: int, fit: Fit, region: Region, glass: Array | None, sampled: SampledFrame
) -> Sighting:
    plane, edge = fit.plane, fit.rim.edge
    outline = plane.points_along(sampled.camera.rays(*region.corners()))
    mirror = Mirror(number, plane, outline, fit.confidence)
    support = plane.points_along(edge.rays[closeness(edge.behind(fit.planes[0]) / 2) > 0])
    stepped = fit.rim.discontinuity
    return Sighting(
        mirror, region, glass, stepped=stepped, support=support if len(support) else outline
    )


def _is_solid(fit: Fit, sampled: SampledFrame) -> bool:
    """Whether the sensor sees the surface itself, as it does a picture or a screen."""
    behind = fit.glass.behind(fit.planes[0])
    on, far = np.abs(behind) < 2, fit.glass[behind > 3]
    gaps = 1 / far.inverse - 1 / (far.rays @ fit.planes[0])
    if fit.glass.valid.mean() <= 1 / 2 or (gaps > LEAST_REFLECTION).any():
        return False
    # The blank borders that registration leaves are no holes in it.
    sensed, rays = sampled.grid.rays[sampled.grid.valid], fit.glass.rays
    in_view = ((rays >= sensed.min(0, initial=1)) & (rays <= sensed.max(0, initial=-1))).all(axis=1)
    return bool(on.sum() > 2 / 3 * (in_view | fit.glass.valid).sum())


def _is_seamless(fit: Fit, sampled: SampledFrame) -> bool:
    """Whether the region is part of an unbroken surface, flat or not, on all of its sides."""
    around = len(fit.rim) > 0 and np.linalg.norm(fit.rim.outward.mean(axis=0)) < 0.2
    if not around or fit.rim.stepped.mean() > 0.05 or fit.glass.valid.mean() < 0.9:
        return False
    inner = fit.region.holds(*sampled.grid_pixels)
    return bool(inner.any() and np.isnan(sampled.normals[inner, 0]).mean() < 0.25)


def _with_solid(sightings: list[Sighting], sampled: SampledFrame) -> SampledFrame:
    mask, metres = sampled.mask.copy(), sampled.metres.copy()
    for sighting in sightings:
        window, inside = sighting.region.window, sighting.region.inside
        mask[window] &= ~inside
        if sighting.limit is not None:
            np.fmin(metres[window], sighting.limit, out=metres[window], where=inside)
    return SampledFrame(mask, metres, sampled.camera, sampled.mount)


def _without_plane(
    number: int, region: Region, confidence: float, sampled: SampledFrame
) -> Sighting:
    """It stands at the rim's far side, since what is nearer than that may be before the glass."""
    rim, source = rim_of(region, sampled), RangeSource.RIM
    if not len(readings := 1 / rim.edge.inverse[rim.sunken < 1]):
        readings = sampled.metres[~sampled.mask & np.isfinite(sampled.metres)]
        source = RangeSource.REST_OF_FRAME if len(readings) else RangeSource.NOTHING
    depth = float(np.percentile(readings, 80)) if len(readings) else np.nan
    outline = sampled.camera.rays(*region.corners()) * depth
    mirror = Mirror(number, None, outline[np.isfinite(outline[:, 2])], confidence)
    limit = np.full(region.inside.shape, depth, np.float32)
    return Sighting(mirror, region, limit, source, rim.discontinuity)
