"""Moves a plane from the wall or the frame that the rim shows, to the glass."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.fitting.readings import Readings, closeness
from mirror_perception.fitting.rim import Rim

_DEEPEST_CABINET = 0.3
_DEEPEST_FRAME = 0.12
_ON_THE_WALL = 0.009
"""Metres. Glass and backing hang on a wall, not in it."""
_PRIOR = 0.01
"""Metres by which the edge alone is expected to move the glass."""
_LEAST_SHARE = 0.08
"""Of the rim. One side of a cabinet is often all that shows."""


def on_glass(plane: Array, rim: Rim, glass: Readings) -> Array:
    """The plane moved along its normal: out to a cabinet's door, or back into a thick frame."""
    plane = _through_edge(plane, rim, glass)
    heights, drops, slides = _relief(plane, rim)
    # A cabinet's side runs straight back from its edge. Something that merely stands before a
    # mirror does not: it comes nearer from its silhouette.
    noise = (rim.edge.slack / np.square(rim.edge.inverse))[:, None]
    least = np.maximum(0.04, noise)
    straight_back = ((drops > least) & (slides < 0.04 + 0.3 * drops)).any(axis=1)
    flank = straight_back & ~(drops[:, -1] < 0.4 * heights)
    enough, shift = max(_LEAST_SHARE * len(rim), 4), 0.0
    proud = flank & (heights > 0.06) & (heights < _DEEPEST_CABINET) & (rim.sunken < 0.5)
    # Seen at an angle, a frame shows its inner side, which ends at the glass.
    rising = ((drops < -np.maximum(0.03, noise)) & (slides < 0.01 - 0.4 * drops))[:, :2].any(axis=1)
    recessed = rising & (heights < -0.02) & (heights > -_DEEPEST_FRAME)
    if proud.sum() >= enough:
        shift = float(np.percentile(heights[proud], 70))
    elif recessed.sum() >= enough:
        # Not all the way: a blurred edge looks the same, and too near is the safer error.
        shift = 0.7 * float(np.median(heights[recessed]))
    elif np.mean(np.abs(rim.beyond[:, 0].behind(plane)) < 1) > 0.4:
        shift = _ON_THE_WALL
    return _moved_out(plane, shift)


def relief_of(plane: Array, rim: Rim) -> dict[str, float]:
    """Mean metres by which the rim stands out from a plane, at five distances from the glass.
    Steps of a frame's size and of a cabinet's are counted apart."""
    weights = closeness(rim.edge.behind(plane) / 2) * rim.weights
    rings = rim.edge, rim.beside[:, 0], rim.beside[:, 1], rim.beyond[:, 0], rim.beyond[:, 1]
    heights = np.nan_to_num([(1 - ring.points @ plane) / np.linalg.norm(plane) for ring in rings])
    return {
        f"ring {number}, to {most} m": float(mean)
        for most in (0.03, 0.12)
        for number, mean in enumerate(heights.clip(-most, most) @ weights / (weights.sum() + 1e-3))
    }


def with_relief(plane: Array, rim: Rim, weights: dict[str, float]) -> Array:
    """Moved by what the relief around it has been found to say about the glass."""
    return _moved_out(plane, sum(weights[name] * x for name, x in relief_of(plane, rim).items()))


def _moved_out(plane: Array, metres: float) -> Array:
    return np.asarray(plane / max(1 - metres * np.linalg.norm(plane), 0.5))


def _through_edge(plane: Array, rim: Rim, glass: Readings) -> Array:
    """Refined on the edge alone, without the wall beside it and the room's directions."""
    edge, rays, start = rim.edge[rim.edge.valid], glass.rays, plane
    precision = 16 * rim.weights[rim.edge.valid] / np.square(edge.slack / 2)
    prior = rays.T @ rays / len(rays) / (_PRIOR * np.mean(rays @ plane) ** 2) ** 2
    prior += 1e-6 * np.trace(prior) * np.eye(3)
    for _ in range(4):
        weighted = edge.rays.T * closeness(edge.behind(plane) / 2) * precision
        plane = np.linalg.solve(
            weighted @ edge.rays + prior, weighted @ edge.inverse + prior @ start
        )
    return plane


def _relief(plane: Array, rim: Rim) -> tuple[Array, Array, Array]:
    """(N,) heights of the edges over the plane, in metres; and (N, 4) how far the readings
    outside each edge are from it, backward and sideways."""
    length, edge = np.linalg.norm(plane), rim.edge.points
    moves = np.hstack([rim.beside.points, rim.beyond.points]) - edge[:, None]
    drops = moves @ (plane / length)
    slides = np.sqrt(np.maximum(np.square(moves).sum(axis=2) - np.square(drops), 0))
    return (1 - edge @ plane) / length, drops, slides
