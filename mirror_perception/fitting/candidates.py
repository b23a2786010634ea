"""Proposes planes that a mirror could lie in, from its rim and the room's directions."""

from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.fitting.readings import Readings, closeness, ramp, unit
from mirror_perception.fitting.rim import Rim

_TRIALS = 64
"""Of each way to propose a plane."""
_SHORTLIST = 18
_ALIKE = np.cos(np.radians(7))
_LEAST_FACING = 0.15
"""The cosine of the most glancing view of a mirror, 81 degrees."""
_SNAP = np.sin(np.radians(4))
"""A plane this close to upright, or to square with the room, is taken to be meant so."""
_SNAP_DEVIATION = np.radians(1.5)
_INDEPENDENT_READINGS = 16
"""A sensor's errors come in patches, so a whole rim counts as no more readings than this."""


@dataclass(frozen=True, eq=False)
class Candidates:
    planes: Array
    """(M, 3) coefficients."""
    deviation: Array
    """(M,): how loosely the rim holds each plane, as a share of the depth of the glass."""


def propose(rim: Rim, glass: Readings, axes: Array) -> Candidates:
    """A few distinct planes, each fitted to the readings that agree with it."""
    planes = _guesses(rim, axes)
    planes = planes[_faces_camera(planes, glass.rays)]
    edge = rim.edge.behind(planes)
    on = closeness(edge)
    support = on - 0.3 * ramp(edge, 1.5, 3)
    support = (support + 0.3 * closeness(rim.beside[:, 1].behind(planes))) @ rim.weights
    leaning = np.abs(unit(planes) @ axes[0])
    support += 0.1 * (leaning < _SNAP) - 0.6 * ramp(leaning, 0.3, 0.6)
    order = np.argsort(-support, kind="stable")
    planes, deviation = _refined(_distinct(planes[order], on[order]), rim, glass, axes)
    facing = _faces_camera(planes, glass.rays)
    return Candidates(planes[facing], deviation[facing])


def disagreement(planes: Array, other: Array, rays: Array) -> Array:
    """(M,) metres: how far each plane is from `other`, on average along the rays."""
    return np.asarray(np.abs(1 / (planes @ rays.T) - 1 / (rays @ other)).mean(axis=1))


def _guesses(rim: Rim, axes: Array) -> Array:
    """The seed is fixed: one input, one result."""
    rng, edge = np.random.default_rng(0), rim.edge.points
    around = np.vstack([edge, rim.beside.points[rim.beside.valid]])
    first, second, third = edge[rng.integers(len(edge), size=(3, _TRIALS))]
    near, nearby = around[rng.integers(len(around), size=(2, _TRIALS))]
    normals = [
        np.cross(second - first, third - first),
        np.cross(near - first, nearby - first),
        # One straight edge is enough for a mirror that is upright, or square with the room.
        np.cross(second - first, axes[0]),
        axes[1 + np.arange(_TRIALS) % 2],
        # An upright edge is not enough. These turn about it, and are the rivals that show so.
        np.cross(rng.normal(size=(_TRIALS, 3)), axes[0]),
    ]
    directions = unit(np.vstack(normals))
    distances = (directions * np.tile(first, (len(normals), 1))).sum(axis=1)
    usable = np.abs(distances) > 0.02
    return np.asarray(directions[usable] / distances[usable, None])


def _faces_camera(planes: Array, rays: Array) -> Array:
    """(M,) bool: each plane is seen from the front, and not edge on, across the whole mirror."""
    facing = unit(planes) @ unit(rays).T
    return np.asarray((facing.mean(axis=1) > _LEAST_FACING) & (facing.min(axis=1) > 0.05))


def _distinct(ranked: Array, on: Array) -> Array:
    """The best planes that differ in direction, or in which of the (M, N) stations are on them."""
    normals, on = unit(ranked), unit(on)
    remaining, chosen = np.ones(len(ranked), bool), list[int]()
    while remaining.any() and len(chosen) < _SHORTLIST:
        chosen.append(int(np.argmax(remaining)))
        remaining &= (normals @ normals[chosen[-1]] < _ALIKE) | (on @ on[chosen[-1]] < 0.6)
        remaining[chosen[-1]] = False
    return ranked[chosen]


def _refined(planes: Array, rim: Rim, glass: Readings, axes: Array) -> tuple[Array, Array]:
    """Weighted least squares, in which the room's directions count as further readings."""
    valid = np.column_stack([rim.edge.valid, rim.beside.valid])
    rays = np.hstack([rim.edge.rays[:, None], rim.beside.rays])[valid]
    inverse = np.column_stack([rim.edge.inverse, rim.beside.inverse])[valid]
    slack = np.column_stack([rim.edge.slack, rim.beside.slack])[valid]
    readings = Readings(rays, inverse, slack)
    shares = np.broadcast_to((0.6, 0.25, 0.15), valid.shape)[valid] / len(rim)
    precision = _INDEPENDENT_READINGS * shares / np.square(slack / 2)
    products = (rays[:, :, None] * rays[:, None]).reshape(-1, 9)
    axis_products = (axes[:, :, None] * axes[:, None]).reshape(3, 9)

    for _ in range(5):
        weights, lengths = closeness(readings.behind(planes)) * precision, np.square(planes).sum(1)
        pulls = (np.abs(unit(planes) @ axes.T) < _SNAP) / (_SNAP_DEVIATION**2 * lengths[:, None])
        # A weak pull to stay in place keeps a plane that can turn freely solvable.
        anchor = (1 / lengths)[:, None]
        information = (weights @ products + pulls @ axis_products).reshape(-1, 3, 3)
        covariance = np.linalg.inv(information + anchor[..., None] * np.eye(3))
        planes = (covariance @ ((weights * inverse) @ rays + anchor * planes)[..., None])[..., 0]
    variance = ((glass.rays @ covariance) * glass.rays).sum(axis=2).clip(min=0)
    deviation = np.sqrt(variance) / np.maximum(planes @ glass.rays.T, 1e-3)
    return planes, deviation.mean(axis=1)
