"""Finds a surface in a depth image, when odometry or a loop closure has misplaced it.

The wall around it gives its plane, and the steps in depth at its two ends its place along that
wall. Neither needs colour, so this works in the dark.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_limits
from mirror_perception.core.depth import tolerance
from mirror_perception.core.pose import rigid
from mirror_perception.mapping.crossing import WALL_RELIEF
from mirror_perception.mapping.grid import GLASS, UNKNOWN
from mirror_perception.mapping.projection import SURE_RANGE
from mirror_perception.mapping.surface import Surface, flattened, is_behind, lifted
from mirror_perception.mapping.view import View

_SEARCH = 0.12, 1.2
"""Metres. Within the first, the fringe of the glass covers a slip along the wall."""
_LEAST_LEVER = np.array([0.25, 0.4])
"""The deviations of the wall's points along u and v, from which they give its slopes."""
_SAMPLES, _FEWEST_SAMPLES, _LEAST_SHARE = 240, 16, 0.12
_JUST_FOUND = 0.06
"""The slack below which a surface is taken to be where it is."""
_HEADING_ERROR, _WORTH_A_SECOND_LOOK = 0.03, 0.025
_BASELINE = 0.08
"""Metres over which the wall must be parallel to the glass. A floor or a side wall is not."""
_MOST_TURN = np.radians(8)
_ROWS, _RUN = 14, 5
_LEAST_STEP, _DEEPEST_FLANK = 0.3, 0.7
"""Metres: the step from a mirror's edge to its reflection, and from a wardrobe to its wall."""


@dataclass(frozen=True, eq=False)
class Alignment:
    correction: Array
    """4x4, in the surface's own frame."""
    kept: Array | None = None
    """The part of it that is sure enough to go into the map, if any is."""
    is_complete: bool = False
    """Whether both the plane and an end were found nearby."""


def align(surface: Surface, to_camera: Array, view: View, slack: float) -> Alignment:
    """`to_camera` is where the map has the surface, and `slack` how far off that may be."""
    if surface.wall is None or slack <= _JUST_FOUND or is_behind(to_camera):
        return Alignment(np.eye(4))
    reach, correction, centre = float(np.clip(slack, *_SEARCH)), np.eye(4), None
    # A small error in the heading moves the far end of a long wall by much.
    lever = _HEADING_ERROR * min(float(np.ptp(surface.outline[:, 0])), SURE_RANGE)
    # Where the wall is read depends on where it is thought to be, so it is read again.
    for search in (reach + lever, _SEARCH[0]):
        if (wall := _find_wall(surface, to_camera @ correction, view, search)) is None:
            break
        centre, (offset, yaw, pitch), noise = wall
        offset -= surface.wall
        if (size := abs(offset) + (abs(yaw) + abs(pitch)) / 2) > noise:
            turned = rigid((pitch, -yaw, 0), (*centre, offset))
            correction = correction @ turned @ rigid((0, 0, 0), (*-centre, 0))
        if size < _WORTH_A_SECOND_LOOK:
            break
    if centre is None:
        return Alignment(correction)
    slide = _slide(surface, to_camera @ correction, view, reach) if slack > _SEARCH[0] else None
    correction = correction @ rigid((0, 0, 0), (slide or 0, 0, 0))
    if lifted(centre, to_camera)[2] > SURE_RANGE:
        return Alignment(correction)
    if slide is not None:
        return Alignment(correction, correction, is_complete=True)
    # A small step is kept, for when the glass fills the view. Turns would add up their noise.
    step = lifted(centre, correction)[2]
    return Alignment(correction, rigid((0, 0, 0), (0, 0, step)) if abs(step) < _SEARCH[0] else None)


def measure_wall(surface: Surface, to_camera: Array, view: View) -> float | None:
    """Metres by which the wall around a surface stands in front of its glass."""
    wall = _find_wall(surface, to_camera, view, WALL_RELIEF)
    return None if wall is None else float(np.clip(wall[1][0], -WALL_RELIEF, WALL_RELIEF))


def _find_wall(
    surface: Surface, to_camera: Array, view: View, reach: float
) -> tuple[Array, Array, float] | None:
    """The plane that most readings of the WALL cells lie on: their centre; its offset there, and
    its slopes along u and v; and the metres by which noise may have moved it."""
    cells = surface.grid.wall_points
    cells = cells[_is_in_view(lifted(cells, to_camera), view)]
    steps = _BASELINE * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])[:, None]
    crosses = cells[:: 1 + len(cells) // _SAMPLES] + steps
    points = _readings(lifted(crosses, to_camera).reshape(-1, 3), view).reshape(5, -1, 3)
    # Noise lies along the ray, so less of it is across a plane that is seen at a glance.
    facing = np.abs(points[0] @ to_camera[:3, 2]) / points[0, :, 2]
    deviation, local = (
        0.008 + 0.5 * tolerance(points[0, :, 2]) * facing,
        flattened(points, to_camera),
    )
    with np.errstate(invalid="ignore"):
        moves = local[1:] - local[0]
        is_level = np.abs(moves[..., 2]) < deviation + 0.2 * np.linalg.norm(moves[..., :2], axis=2)
        kept = is_level[:2].any(axis=0) & is_level[2:].any(axis=0)
        count = np.count_nonzero(~(local[0, :, 2] > reach))
    local, deviation = local[0, kept], deviation[kept]
    if len(local) < _FEWEST_SAMPLES:
        return None
    centre, depth = np.median(local[:, :2], axis=0), local[:, 2] - (surface.wall or 0)
    design = np.column_stack([np.ones(len(local)), local[:, :2] - centre])

    turn = min(_MOST_TURN, reach / 2)
    yaws = np.linspace(-turn, turn, 1 + 2 * int(turn / 0.03))
    offsets = np.linspace(-reach, reach, 1 + 2 * int(reach / 0.025))
    errors = (depth - yaws[:, None] * design[:, 1])[:, None] - offsets[:, None]
    votes = np.fmax(1 - np.square(errors / (2 * deviation)), 0).sum(axis=2)
    votes *= 1 - 0.3 * np.abs(offsets) / reach - 0.1 * np.abs(yaws[:, None]) / turn
    row, column = np.unravel_index(votes.argmax(), votes.shape)
    plane = np.array([offsets[column], yaws[row] * (len(yaws) > 1), 0])
    for _ in range(3):
        weights = np.fmax(1 - np.square((depth - design @ plane) / (2 * deviation)), 0)
        # The relief of a small patch, such as a skirting board's, is no slope of the whole.
        spread = np.sqrt(weights @ np.square(design[:, 1:]) / (weights.sum() + 1e-9))
        prior = np.diag(
            1 / np.square([reach, *np.where(spread > _LEAST_LEVER, (turn, 0.02), 1e-4)])
        )
        # A sensor's errors come in patches.
        weighted = design.T * weights / np.square(deviation) / 4
        information = weighted @ design + prior
        plane = np.linalg.solve(information, weighted @ depth)
    if (weights > 0).sum() < max(_FEWEST_SAMPLES, _LEAST_SHARE * count):
        return None
    plane[0] += surface.wall or 0
    return centre, plane, 0.004 + float(information[0, 0] ** -0.5)


def _slide(surface: Surface, to_camera: Array, view: View, reach: float) -> float | None:
    """Metres along u from the ends of the glass to the steps in depth that are nearest them."""
    grid = surface.grid
    glass = grid.labels == GLASS
    if not len(rows := np.flatnonzero(glass.any(axis=1))):
        return None
    rows = np.tile(rows[np.linspace(0, len(rows) - 1, _ROWS + 2).astype(int)[1:-1]], 2)
    outward, last = np.repeat([-1, 1], _ROWS), glass.shape[1] - 1
    columns = np.where(outward < 0, glass[rows].argmax(1), last - glass[rows, ::-1].argmax(1))
    is_end = grid.labels[rows, (columns + 4 * outward).clip(0, last)] != UNKNOWN
    ends = grid.points(np.column_stack([columns + outward / 2, rows]))

    offsets = grid.size * np.arange(-(count := int(reach / grid.size) + _RUN), count + 1)
    lines = np.repeat(ends[:, None], len(offsets), axis=1)
    lines[..., 0] += outward[:, None] * offsets
    expected = lifted(lines.reshape(-1, 2), to_camera)
    seen = _is_in_view(expected, view)
    points = np.full_like(expected, np.nan)
    points[seen] = _readings(expected[seen], view)
    depth, back = points[:, 2].reshape(lines.shape[:2]), -flattened(points, to_camera)[:, 2]
    with np.errstate(invalid="ignore"):
        is_edge = ((back > -0.08) & (back < _DEEPEST_FLANK)).reshape(depth.shape)
        far = np.where(np.isnan(depth) & seen.reshape(depth.shape), np.inf, depth)
        inside = np.minimum(far[:, :-3], far[:, 1:-2]) > depth[:, 2:-1] + _LEAST_STEP
    # The joint between two panes is no end: the wall must go on for some way.
    goes_on = cv2.erode(is_edge.view(np.uint8), np.ones((1, _RUN), np.uint8), anchor=(0, 0)) > 0
    # At a glance from far off, one pixel spans more than that.
    middle = expected.reshape(*depth.shape, 3)[:, count]
    facing = np.abs(to_camera[:3, 2] @ to_camera[:3, 3]) / np.linalg.norm(middle, axis=1)
    is_sharp = 2 * middle[:, 2] < _RUN * grid.size * view.camera.fx * facing
    steps = inside & goes_on[:, 2:-1] & (is_end & is_sharp)[:, None]
    lines_of, places = np.nonzero(steps)
    slides = outward[lines_of] * (offsets[2:-1] - grid.size / 2)[places]
    if len(slides) < 3:
        return None
    # The grid is written at the coarse size, and is no more exact than that.
    pixel = float(np.median(expected[seen, 2])) / view.coarse.camera.fx + grid.size
    agreeing = np.abs(slides - slides[:, None]) < 2 * pixel
    votes = np.array([len(set(lines_of[row].tolist())) for row in agreeing])
    best = int(np.argmax(votes * (1 - 0.4 * np.abs(slides) / reach)))
    if votes[best] < 3:
        return None
    slide = float(slides[agreeing[best]].mean())
    return slide * (abs(slide) > pixel)


def _is_in_view(points: Array, view: View) -> Array:
    wide, high = ray_limits(view.camera)
    x, y, z = points.T
    return np.asarray((z > 0.1) & (np.abs(x) < wide / 1.1 * z) & (np.abs(y) < high / 1.1 * z))


def _readings(points: Array, view: View) -> Array:
    """(N, 3): what the camera measures in the direction of each point; NaN for nothing."""
    points = np.maximum(points, (-np.inf, -np.inf, 0.05))
    rows, columns = np.rint(view.camera.project(points)).astype(int).reshape(2, -1)
    rows, columns = rows.clip(0, view.camera.height - 1), columns.clip(0, view.camera.width - 1)
    return np.asarray(
        view.camera.rays(rows, columns) * view.metres[rows, columns, None].clip(0.01, 1000)
    )
