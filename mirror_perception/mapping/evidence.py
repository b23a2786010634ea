"""What one view adds to a surface, or takes from it. Evidence is counted in seconds, so that the
camera's and the network's rates do not matter."""

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_images
from mirror_perception.core.depth import tolerance
from mirror_perception.core.mirror import Sighting, SurfaceState
from mirror_perception.core.pose import rigid
from mirror_perception.fitting.sampled_frame import SampledFrame
from mirror_perception.fitting.symmetry import twin_votes
from mirror_perception.mapping.alignment import find_wall
from mirror_perception.mapping.grid import FREE, GLASS, IS_FREE, IS_WALL, UNKNOWN, WALL
from mirror_perception.mapping.projection import FARTHEST, SURE_RANGE, Projection
from mirror_perception.mapping.surface import Surface, flattened
from mirror_perception.mapping.view import dilated, eroded

FIRST_EVIDENCE, _MOST_EVIDENCE = 1.0, 2.0
"""Seconds of clear views against it that glass outlasts: once found, and at most."""
_GUESSED = 0.4
"""The same for a reflection that adjoins known glass, but that no network has found; and for
glass that was found only from far off."""
_FAR_GLASS = 4
_TRIM, _TRIM_GAIN = 0.15, 3.0
_WELL_PLACED, _LEAST_DEPTH = 0.2, 0.12
_ON_PLANE_GAIN = 4.0
_UNFAMILIAR_GAIN = 0.25
"""A network that has never found it from here may not be able to."""
LEAST_FACING, _LEAST_SHARE, _GREY_RANGE = 0.45, 0.005, (25, 245)
_FAMILIAR, _MOST_VIEWPOINTS = 0.3, 64
_IN_DOUBT = 0.05
"""Of the glass."""
_MEMORY = 3.0
"""Earlier fits together never weigh more than this many like the newest, so drift is forgotten."""
_FEWEST_TWINS, _CLEAR_OF_EDGE = 0.03, 0.15


def refine_plane(surface: Surface, to_camera: Array, sighting: Sighting, slack: float) -> Array:
    """Moves the surface toward a fit that agrees with it. Returns its new pose in the camera."""
    mirror = sighting.mirror
    # Depth is better nearby, and a fit that was doubtful is often a little off as well.
    weight = float(mirror.confidence**4 / tolerance(mirror.outline[:, 2].mean()) + 1e-6)
    earlier = (
        min(surface.weight, _MEMORY * weight) if weight > surface.weight / 12 else surface.weight
    )
    earlier *= min(0.1 / slack, 1) ** 2
    old, new = np.column_stack([surface.outline, 0 * surface.outline[:, 0]]), sighting.support
    points = np.vstack([old, flattened(new, to_camera)])
    # The fit counts only where its rim lies. What that leaves open, such as the tilt above one
    # straight edge or the far end of a long wall, stays as it was.
    weights = np.repeat([earlier / len(old) + 1e-9, weight / len(new)], [len(old), len(new)])
    centre = np.average(points, axis=0, weights=weights)
    offsets = (points - centre) * np.sqrt(weights / weights.sum())[:, None]
    flat = offsets[:, :2]
    yaw, pitch = np.linalg.solve(flat.T @ flat + 1e-6 * np.eye(2), flat.T @ offsets[:, 2])
    turn = np.arctan((pitch, -yaw, 0))
    correction = rigid(turn, centre) @ rigid((0, 0, 0), -centre * (1, 1, 0))
    surface.pose, surface.weight = surface.pose @ correction, earlier + weight
    surface.confidence += weight / surface.weight * (mirror.confidence - surface.confidence)
    return np.asarray(to_camera @ correction)


def add_glass(seen: Projection, mask: Array, seconds: float) -> None:
    """`mask` is what the network found, at the coarse size, on this surface's plane."""
    surface, view, coarse = seen.surface, seen.view, seen.view.coarse
    with np.errstate(invalid="ignore"):
        is_near, is_far = seen.depth < SURE_RANGE, seen.depth < FARTHEST
    found = mask & is_far
    if surface.has_plane:
        # A mask spills over the wall, the floor and whatever else is at the glass or before it.
        with np.errstate(invalid="ignore"):
            deep = found & seen.leaks & ~(seen.distance_behind < _LEAST_DEPTH)
        found = deep if deep.sum() > 0.3 * found.sum() else found & ~seen.hidden
    if surface.state is SurfaceState.CONFIRMED:
        found &= is_near
    if not found.any():
        return
    points = np.column_stack([seen.u[found], seen.v[found]])
    # What a network leaves out of a mirror that fills the view may well be glass.
    is_free = seen.leaks & ~mask & np.isfinite(coarse.metres) & is_near & (found.mean() < 0.6)
    kinds = np.select(
        [found & is_near, found, seen.on_plane & is_near & ~mask, is_free],
        [GLASS, _FAR_GLASS, WALL, FREE],
    )
    grid = surface.grid.including(points)
    shown, cells = grid.gather(kinds.astype(np.uint8), coarse.camera, seen.to_camera), grid.cells
    glass = (cells + seconds).clip(FIRST_EVIDENCE, _MOST_EVIDENCE)
    # Rougher outlines, from earlier views, are trimmed back to this one.
    beside = (shown == FREE) & (cells > 0) & dilated(shown == GLASS, round(_TRIM / grid.size))
    cells = np.where(beside, (cells - _TRIM_GAIN * seconds).clip(min=0), cells)
    changes = [
        shown == GLASS,
        cells > _GUESSED * (shown == WALL) + 1e-6,
        shown == _FAR_GLASS,
        shown == WALL,
        shown == FREE,
    ]
    cells = np.select(changes, [glass, cells, _GUESSED, IS_WALL, IS_FREE], cells)
    surface.grid = grid.with_cells(cells)

    holes = coarse.wide_holes[found & coarse.inner if (found & coarse.inner).any() else found]
    if surface.holes is None or is_near[found].all():
        surface.holes = max((surface.holes or 0) * (surface.support > 0), float(holes.mean()))
    if is_new_viewpoint(seen):
        viewpoint = (*_camera_of(seen), points[:, 0].min(), points[:, 0].max())
        surface.viewpoints = np.vstack([surface.viewpoints, viewpoint])[-_MOST_VIEWPOINTS:]
    if surface.has_plane and (wall := find_wall(surface, seen.to_camera, view, 0.05)):
        surface.wall = float(np.clip(wall[1][0], -0.06, 0.06))


def confirm(surface: Surface) -> None:
    """Its outline from far off was rough, and the views that confirm it are better."""
    surface.state, surface.lifetime, cells = SurfaceState.CONFIRMED, np.inf, surface.grid.cells
    surface.grid = surface.grid.with_cells(np.where(cells == np.float32(_GUESSED), 0, cells))
    surface.largest_outline, surface.outline = (
        None,
        next(iter(surface.grid.pieces), surface.outline),
    )


def add_reflections(seen: Projection) -> None:
    """Glass that has come into view beside known glass is kept, though no network found it."""
    with np.errstate(invalid="ignore"):
        is_near = np.isfinite(seen.view.coarse.metres) & (seen.depth < SURE_RANGE)
        reflects = seen.extended & is_near & (seen.distance_behind > _LEAST_DEPTH)
    new = reflects & (seen.labels == UNKNOWN) & ~dilated(seen.glass, 2)
    # Where the plane is misplaced, its own wall passes for a reflection.
    if new.any() and seen.slack < _WELL_PLACED:
        grid = seen.surface.grid.including(np.column_stack([seen.u[new], seen.v[new]]))
        kinds = np.where(seen.on_plane & is_near, WALL, GLASS * reflects).astype(np.uint8)
        shown = grid.gather(kinds, seen.view.coarse.camera, seen.to_camera) * (grid.cells == 0)
        cells = np.select([shown == GLASS, shown == WALL], [_GUESSED, IS_WALL], grid.cells)
        seen.surface.grid = grid.with_cells(cells)


def is_new_viewpoint(seen: Projection) -> bool:
    return bool((_distances(seen) > _FAMILIAR / 3).all())


def weigh_against(seen: Projection, found: Array, refuted: Array, seconds: float) -> bool:
    """Returns whether the view spoke against it. `found` is a coarse mask of all that was found
    on this surface or before it, however faintly, and `refuted` of where the fitting says that
    this surface is not."""
    with np.errstate(invalid="ignore"):
        judged = seen.glass & (seen.depth < SURE_RANGE)
        measured = eroded(np.abs(seen.behind) < 1) & judged
    missed = eroded(judged & seen.leaks & ~found & ~seen.too_near)
    gain = _miss_gain(seen, missed, refuted) if missed.mean() > _LEAST_SHARE else 0.0
    if not gain and not measured.any():
        return False
    kinds = np.select(
        [measured, missed & (gain > 0), found & seen.leaks], [WALL, FREE, GLASS], UNKNOWN
    )
    grid = seen.surface.grid
    shown = grid.gather(kinds.astype(np.uint8), seen.view.coarse.camera, seen.to_camera)
    is_glass, cells = grid.labels == GLASS, grid.cells.copy()
    counts = {kind: ((shown == kind) & is_glass).sum(axis=0) for kind in (WALL, FREE, GLASS)}
    for kind, loss, value in ((WALL, _ON_PLANE_GAIN, IS_WALL), (FREE, gain, IS_FREE)):
        # Doors and panes are upright: what is true of the part in view is true of its column.
        whole = (counts[kind] > 0.2 * is_glass.sum(axis=0)) & (
            counts[kind] > 0.9 * sum(counts.values())
        )
        whole = cv2.dilate(whole.view(np.uint8)[None], np.ones((1, 7), np.uint8))[0] > 0
        hit = is_glass & ((shown == kind) | (whole & (counts[GLASS] == 0)))
        left = np.where(cells == 0, cells[hit].max(initial=0), cells) - loss * seconds
        cells = np.where(hit & (cells >= 0), np.where(left > 1e-3, left, value), cells)
    seen.surface.grid = grid.with_cells(cells)
    return bool((cells < grid.cells).sum() > _IN_DOUBT * is_glass.sum())


def _miss_gain(seen: Projection, missed: Array, refuted: Array) -> float:
    """How much it says that the network found nothing in these coarse pixels."""
    coarse = seen.view.coarse
    x, y = (rays[missed] for rays in ray_images(coarse.camera))
    facing = seen.plane.distance / (seen.depth[missed] * np.sqrt(x * x + y * y + 1))
    grey = coarse.color[missed].mean(axis=1)
    is_lit = np.mean((grey > _GREY_RANGE[0]) & (grey < _GREY_RANGE[1])) > 0.5
    if refuted[missed].mean() > 0.5 and not seen.surface.is_surveyed:
        return 1.0
    if seen.fills_view or not is_lit or np.median(facing) < LEAST_FACING:
        return 0.0
    twins, gaps = _symmetry(seen, missed)
    if twins > _FEWEST_TWINS + 3 * gaps:
        return 0.0
    if seen.surface.is_surveyed:
        # A survey finds mirrors that the network never does.
        return float(gaps > _FEWEST_TWINS + twins)
    low, high = seen.surface.viewpoints[_distances(seen) < _FAMILIAR, 3:].T
    middle = np.median(seen.u[missed])
    is_familiar = ((low < middle) & (middle < high)).any()
    return 1.0 if is_familiar or gaps > _FEWEST_TWINS + twins else _UNFAMILIAR_GAIN


def _symmetry(seen: Projection, missed: Array) -> tuple[float, float]:
    """The shares of the pixels whose readings have a real twin before the glass, and have none."""
    view, coarse = seen.view, seen.view.coarse
    mask = cv2.resize(seen.extended.view(np.uint8), view.camera.size, interpolation=0) > 0
    sampled = SampledFrame(mask, view.metres, view.camera, view.mount)
    rows, columns = sampled.grid_pixels
    chosen = missed[rows * len(missed) // len(mask), columns * coarse.camera.width // mask.shape[1]]
    readings, plane = sampled.grid[chosen], -np.array([seen.plane.normal]) / seen.plane.distance
    twins, gaps = twin_votes(readings, plane, sampled)
    # A floor or a wall that runs on past the edge is its own twin in a doorway too.
    feet, (low, high) = flattened(readings.points, seen.to_camera)[:, :2], seen.surface.bounds
    with np.errstate(invalid="ignore"):
        telling = ((feet > low + _CLEAR_OF_EDGE) & (feet < high - _CLEAR_OF_EDGE)).all(axis=1)
    count = max(int(chosen.sum()), 30)
    return float((twins[0] & telling).sum() / count), float(gaps.sum() / count)


def _camera_of(seen: Projection) -> Array:
    return flattened(np.zeros((1, 3)), seen.to_camera)[0]


def _distances(seen: Projection) -> Array:
    """From the camera to each place from which the surface was found."""
    return np.asarray(np.linalg.norm(seen.surface.viewpoints[:, :3] - _camera_of(seen), axis=1))
