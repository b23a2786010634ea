"""Turns a mask into mirrors: one plane and outline for each region."""

import cv2
import numpy as np

from mirror_perception.arrays import Array
from mirror_perception.geometry.camera import Camera
from mirror_perception.geometry.depth import tolerance
from mirror_perception.geometry.fitting import Readings, fit_plane
from mirror_perception.geometry.mirror import Mirror, Sighting
from mirror_perception.geometry.plane import Plane
from mirror_perception.geometry.regions import Region, regions_of

# Lengths in the image are shares of its diagonal, so that resolution does not matter.
_RIM_WIDTHS = (0.02, 0.06)
"""The wider rim is tried where the narrow one gives no plane."""
_GROWTH = 0.012
_SMALLEST_SIDE = 0.008
_SAMPLES = 600
_MOST_PLANES = 32
"""Bounds the time that a speckled mask takes. Smaller regions are handled as having no plane."""
_UNKNOWN_RIM = 2.0
"""Metres, when no reading at all lies outside the mask. Nearer things may be real, and stay."""


def locate(mask: Array, metres: Array, camera: Camera) -> list[Sighting]:
    """`mask` is (H, W) bool and `metres` (H, W), NaN for no reading. Sightings do not overlap."""
    diagonal = float(np.hypot(*mask.shape))
    margin, fewest = round(_RIM_WIDTHS[-1] * diagonal) + 2, round((_SMALLEST_SIDE * diagonal) ** 2)
    trusted, taken, sightings = ~mask & np.isfinite(metres), mask.copy(), []
    for number, region in enumerate(regions_of(mask, margin, fewest), start=1):
        distance = region.distance() / diagonal
        # A hole or bay in the mask holds a reflection that was missed, or something in front.
        outside = trusted[region.window] & ~region.hull()
        rims = [outside & (distance <= width) for width in _RIM_WIDTHS]
        fit = _fit(region, rims, metres, camera) if number <= _MOST_PLANES else None
        if fit is None:
            depth = _rim_depth(region, rims, metres, trusted)
            sightings.append(_without_plane(number, region, depth, camera))
        else:
            fringe = ~taken[region.window] & (distance <= _GROWTH)
            grown = _grown(region, fringe, fit[0], metres, camera)
            taken[region.window] |= grown.inside
            sightings.append(_with_plane(number, grown, *fit, camera))
    return sightings


def _fit(
    region: Region, rims: list[Array], metres: Array, camera: Camera
) -> tuple[Plane, float] | None:
    def sample(selection: Array) -> Readings:
        rows, columns = region.pixels(selection)
        picks = np.random.default_rng(0).choice(len(rows), min(len(rows), _SAMPLES), replace=False)
        rows, columns = rows[picks], columns[picks]
        return Readings(camera.rays(rows, columns), metres[rows, columns].astype(np.float64))

    glass = sample(region.inside)
    return next(filter(None, (fit_plane(sample(rim), glass) for rim in rims)), None)


def _grown(region: Region, fringe: Array, plane: Plane, metres: Array, camera: Camera) -> Region:
    """Adds the reflections and holes that an outline a little too small leaves in its fringe."""
    pixels = region.pixels(fringe)
    glass, leaks = plane.depth_along(camera.rays(*pixels)), np.zeros_like(fringe)
    with np.errstate(invalid="ignore"):
        leaks[fringe] = np.isfinite(glass) & ~(metres[pixels] < glass + 3 * tolerance(glass))
    _, labels = cv2.connectedComponents((region.inside | leaks).astype(np.uint8))
    return Region(region.window, labels == labels[region.inside][0])


def _rim_depth(region: Region, rims: list[Array], metres: Array, trusted: Array) -> float:
    """The rim's far side, since what is nearer than that may be standing before the glass."""
    readings = next((metres[region.window][rim] for rim in rims if rim.any()), None)
    if readings is None:
        readings = metres[trusted]
    return float(np.percentile(readings, 80)) if len(readings) else _UNKNOWN_RIM


def _with_plane(
    number: int, region: Region, plane: Plane, confidence: float, camera: Camera
) -> Sighting:
    pixels, corners = region.pixels(region.inside), camera.rays(*region.corners())
    outline = corners * plane.depth_along(corners)[:, None]
    mirror = Mirror(number, plane, outline[np.isfinite(outline[:, 2])], confidence)
    return Sighting(mirror, pixels, plane.depth_along(camera.rays(*pixels)))


def _without_plane(number: int, region: Region, depth: float, camera: Camera) -> Sighting:
    pixels = region.pixels(region.inside)
    mirror = Mirror(number, None, camera.rays(*region.corners()) * depth, 0.0)
    return Sighting(mirror, pixels, np.full(len(pixels[0]), depth))
