"""Moves a surface's plane toward each fit that agrees with it."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import tolerance
from mirror_perception.core.pose import rigid
from mirror_perception.fitting.readings import unit
from mirror_perception.mapping.level import Level
from mirror_perception.mapping.proposals import Proposal
from mirror_perception.mapping.surface import LEAST_SLACK, Surface, flattened
from mirror_perception.mapping.view import View

_CONFIDENCE_POWER = 4
"""A fit that was doubtful is often a little off as well."""
_MEMORY = 150.0
"""The weight of about twelve sure fits from 2 m. Earlier ones fade, and drift with them."""
_UPRIGHT_LEVER = 0.1
_REFLECTION_LEVER = 0.3
"""Metres. A rim that is less tall than this holds the tilt less than the guess that mirrors are
upright does, or than the level things that it reflects."""
_LEVEL = np.cos(np.radians(30))
_FEWEST_LEVEL = 8


def refine_plane(
    surface: Surface, to_camera: Array, proposal: Proposal, view: View, level: Level, slack: float
) -> Array:
    """Returns the surface's new pose in the camera. `slack` is how far drift may have moved it."""
    rim = flattened(proposal.support, to_camera)
    depth = proposal.support[:, 2].mean()
    weight = float(proposal.confidence**_CONFIDENCE_POWER / (tolerance(depth) + LEAST_SLACK) + 1e-6)
    earlier = surface.weight / (1 + weight / _MEMORY)
    earlier *= (2 * LEAST_SLACK / max(slack, 2 * LEAST_SLACK)) ** 2

    # The fit counts only where its rim lies. What that leaves open, such as the far end of a long
    # wall, stays as it was.
    corners = np.column_stack([surface.outline, np.zeros(len(surface.outline))])
    points = np.vstack([corners, rim])
    weights = np.repeat(
        [earlier / len(corners) + 1e-9, weight / len(rim)], [len(corners), len(rim)]
    )
    centre = np.average(points, axis=0, weights=weights)
    offsets = (points - centre) * np.sqrt(weights / weights.sum())[:, None]
    lever, slope = _tilt(to_camera, proposal.mask, view, level)
    lever *= np.sqrt(weight / weights.sum())
    offsets = np.vstack([offsets, (0, lever, lever * slope)])
    flat = offsets[:, :2]
    yaw, pitch = np.linalg.solve(flat.T @ flat + 1e-6 * np.eye(2), flat.T @ offsets[:, 2])

    turn = np.arctan((pitch, -yaw, 0))
    correction = rigid(turn, centre) @ rigid((0, 0, 0), -centre * (1, 1, 0))
    surface.pose = surface.pose @ correction
    surface.weight = earlier + weight
    surface.confidence += weight / surface.weight * (proposal.confidence - surface.confidence)
    return np.asarray(to_camera @ correction)


def _tilt(to_camera: Array, mask: Array, view: View, level: Level) -> tuple[float, float]:
    """How firmly the room holds the plane's tilt, as a lever in metres, and the slope along v that
    it asks for. A mirror's plane halves the angle between the floor and its image."""
    upward, normal = to_camera[:3, 1], to_camera[:3, 2]
    if -upward @ level.down < _LEVEL:
        return 0.0, 0.0
    sampled = view.sampled
    normals = sampled.normals[view.at_samples(mask)]
    with np.errstate(invalid="ignore"):
        slants = normals @ level.down
        is_level = np.abs(slants) > _LEVEL
    lever = _UPRIGHT_LEVER
    in_plane = level.down
    if is_level.sum() >= _FEWEST_LEVEL:
        lever = _REFLECTION_LEVER
        image = np.median(normals[is_level] * np.sign(slants[is_level, None]), axis=0)
        in_plane = level.down + unit(image)
    return lever, float(in_plane @ normal / (in_plane @ upward))
