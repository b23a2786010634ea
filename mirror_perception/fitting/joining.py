"""Joins the pieces of a mirror that something divides."""

from dataclasses import replace

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.regions import Region, regions_of
from mirror_perception.fitting.outline import REACH
from mirror_perception.fitting.plane_fit import Fit, fit_region
from mirror_perception.fitting.readings import Readings, closeness, ramp
from mirror_perception.fitting.rim import rim_of
from mirror_perception.fitting.sampled_frame import SampledFrame
from mirror_perception.fitting.splitting import split

_NARROW_GAP = 0.06
"""Metres. A bar this thin divides one mirror; a wider strip of wall lies between two."""
_WIDEST_GAP = 200
"""In the sampled frame's steps."""
_SLIVER = 0.15
"""A piece under this share of a mirror adds nothing to its fit."""
_SMALLEST_SIDE = 6.4
"""Steps. A smaller speck is dropped unless it is a piece of a mirror."""
_SMALLEST_PIECE = 3
_MOST_FITS = 24
"""Bounds the time that a speckled mask takes. Regions beyond it get no plane."""


def mirrors_in(sampled: SampledFrame) -> tuple[list[Fit], list[Region], list[Region]]:
    """One fit for each mirror in the frame's mask; the regions that were too many to fit; and
    those that were too small."""
    margin, fewest = round(REACH * sampled.step) + 2, round((_SMALLEST_PIECE * sampled.step) ** 2)
    fits, left_over, budget = list[Fit](), list[Region](), _MOST_FITS
    specks = list[Region]()
    for region in regions_of(sampled.mask, margin, fewest):
        speck = region.area < (_SMALLEST_SIDE * sampled.step) ** 2
        for number, fit in enumerate(fits if budget > 0 else []):
            gap = _gap(fit.region, region, sampled)
            if gap is None or (speck and not fit.established):
                continue
            if fit.established and region.area < _SLIVER * fit.region.area:
                whole = replace(fit, region=fit.region.joined(region))
            else:
                whole, budget = fit_region(fit.region.joined(region), sampled), budget - 1
            if _is_one_mirror(whole, (fit.region, region), gap, sampled):
                fits[number] = whole
                break
        else:
            if not speck and budget > 0:
                fits, budget = fits + split(fit_region(region, sampled), sampled), budget - 1
            else:
                (specks if speck else left_over).append(region)
    return fits, left_over, specks


def _gap(first: Region, second: Region, sampled: SampledFrame) -> Readings | None:
    """(5, N) readings on N lines across the gap between two regions; None if it is too wide."""
    own, other = (np.vstack(region.contours) for region in (first, second))
    own, other = own[:: 1 + len(own) // 200], other[:: 1 + len(other) // 60]
    gaps = np.linalg.norm(other[:, None] - own, axis=2)
    facing = np.argsort(gaps.min(axis=1), kind="stable")[: 1 + len(other) // 5]
    if np.median(gaps.min(axis=1)[facing]) > _WIDEST_GAP * sampled.step:
        return None
    shares = np.linspace(0.1, 0.9, 5)[:, None, None]
    between = shares * other[facing] + (1 - shares) * own[gaps.argmin(axis=1)[facing]]
    return sampled.read(between[..., 1], between[..., 0])


def _is_one_mirror(
    whole: Fit, parts: tuple[Region, Region], gap: Readings, sampled: SampledFrame
) -> bool:
    if not whole.established:
        return False
    plane = whole.planes[0]
    ends = gap.rays[[0, -1]] / (gap.rays[[0, -1]] @ plane).clip(min=1e-3)[..., None]
    narrow = np.median(np.linalg.norm(ends[0] - ends[1], axis=1)) < _NARROW_GAP
    if not narrow and np.mean(gap.behind(plane) > -2) > 0.4:
        return False
    new = parts[1:] if parts[1].area < _SLIVER * parts[0].area else parts
    return all(_may_lie_in(plane, part, sampled, sliver=len(new) == 1) for part in new)


def _may_lie_in(plane: Array, part: Region, sampled: SampledFrame, sliver: bool) -> bool:
    """Little of its rim is behind the plane, and some is on it. A sliver may be seen through
    the obstacle, as between the bars of a chair, and have none on it."""
    edge = rim_of(part, sampled).edge.behind(plane)
    reach = sampled.camera.rays(*part.sample(20)) @ plane
    supported = sliver or closeness(edge).sum() > 0.15 * len(edge)
    return bool(supported and (reach > 0).all() and ramp(edge, 2, 4).sum() <= 0.25 * len(edge))
