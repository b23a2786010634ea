"""Cuts a region that holds several mirrors on different planes."""

from dataclasses import replace

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.regions import Region
from mirror_perception.fitting.candidates import propose
from mirror_perception.fitting.plane_fit import FEWEST_STATIONS, Fit, fit_region
from mirror_perception.fitting.readings import closeness, unit
from mirror_perception.fitting.sampled_frame import SampledFrame

_MOST_CUTS = 2
_LEAST_GAIN = 0.08
"""Of the rim, that a second plane must explain."""
_LEAST_PART = 0.04
_LEAST_FOLD = np.cos(np.radians(20))
_MOST_LEAN = np.sin(np.radians(10))
_OTHER_PLANES = 6


def split(fit: Fit, sampled: SampledFrame, cuts: int = _MOST_CUTS) -> list[Fit]:
    """The region as it is, or its panels."""
    if not cuts or not len(fit.planes):
        return [fit]
    unexplained = fit.rim[closeness(fit.rim.edge.behind(fit.planes[0])) == 0]
    if len(unexplained) < max(FEWEST_STATIONS, 1.5 * _LEAST_GAIN * len(fit.rim)):
        return [fit]
    # A second panel need not face the camera over the whole region, only where its rim is.
    others = propose(unexplained, unexplained.edge, sampled.axes).planes[:_OTHER_PLANES]
    planes = np.vstack([fit.planes[:_OTHER_PLANES], others])
    fold = _fold(fit, planes[np.abs(unit(planes) @ sampled.axes[0]) < _MOST_LEAN])
    line = _seam(fit, planes) if fold is None else fold
    if line is None or not (parts := _cut(fit.region, line, sampled)):
        return [fit]
    fits = [fit_region(part, sampled) for part in parts]
    if not all(part.established for part in fits):
        return [fit]
    if fold is not None:
        first, second = (part.planes[0] for part in fits)
        # Each panel's own fit is the better one, and they meet where the cut should be.
        line = (first - second) * np.sign((first - second)[:2] @ fold[:2])
        if unit(first) @ unit(second) > _LEAST_FOLD:
            return [fit]
        if parts := _cut(fit.region, line, sampled):
            fits = [replace(old, region=part) for old, part in zip(fits, parts, strict=True)]
    return [panel for part in fits for panel in split(part, sampled, cuts - 1)]


def _cut(region: Region, line: Array, sampled: SampledFrame) -> list[Region]:
    """The two sides of the line `coefficients . ray = 0`, or nothing if one is a sliver."""
    (a, b, c), window = line.tolist(), region.window
    side = a * sampled.x[window] + b * sampled.y[window] + c > 0
    parts = [Region(window, region.inside & half) for half in (side, ~side)]
    return parts if min(part.area for part in parts) > _LEAST_PART * region.area else []


def _fold(fit: Fit, planes: Array) -> Array | None:
    """The line in which two mirrors meet at an angle."""
    first, second = np.nonzero(np.abs(unit(planes) @ unit(planes).T) < _LEAST_FOLD)
    if not len(first):
        return None
    on = closeness(fit.rim.edge.behind(planes))
    lines = planes[first] - planes[second]
    lines /= np.linalg.norm(lines[:, :2], axis=1, keepdims=True) + 1e-9
    # With both signs: a corner, and the outside of a pillar.
    first, second, lines = np.tile(first, 2), np.tile(second, 2), np.vstack([lines, -lines])
    offsets = lines @ fit.rim.edge.rays.T
    gains = np.where(offsets > 0, on[first], on[second]).mean(axis=1) - fit.support(fit.planes[0])

    # A wall or cupboard beside a mirror has a plane too, but no edge that runs up to the fold.
    toward = np.abs(lines[:, :2] @ fit.rim.outward.T) < 0.9
    for own, other, distances in ((first, second, offsets), (second, first, -offsets)):
        widest = distances.max(axis=1, keepdims=True)
        only = (on[own] > 0.3) & (on[other] == 0) & (distances > 0) & toward
        gains[(only & (distances < 0.7 * widest)).sum(axis=1) < 3] = 0
    return lines[np.argmax(gains)] if gains.max() > _LEAST_GAIN else None


def _seam(fit: Fit, planes: Array) -> Array | None:
    """The line at which one mirror ends, in front of another."""
    rim = fit.rim
    first, *others = (closeness(rim.edge.behind(planes)) > 0.3) & (rim.stepped > 0.5)
    for other in others:
        owned = np.flatnonzero(first ^ other)
        changes = np.flatnonzero(other[owned] != np.roll(other[owned], 1))
        # An obstacle hides one side or one corner. A mirror's own rim encloses it on three.
        arcs = first & ~other, other & ~first
        if len(changes) == 2 and all(_encloses(rim.outward[arc]) for arc in arcs):
            start, end = (rim.edge.rays[owned[changes]] + rim.edge.rays[owned[changes - 1]]) / 2
            return np.cross(start, end)
    return None


def _encloses(outward: Array) -> bool:
    return bool(((np.hstack([outward, -outward]) > 0.8).sum(axis=0) >= 4).sum() >= 3)
