"""The ways in which a mirror stands in a room. The wall is at y = 0, and the room is at y > 0."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mirror_training.scenes import finishes, fittings, furniture
from mirror_training.scenes.fittings import Span
from mirror_training.scenes.scene import Part, Vector, moved, post


@dataclass(frozen=True, eq=False)
class Staging:
    parts: list[Part]
    focus: Vector
    """What the camera looks at, more or less."""
    reach: float
    """Metres around the origin that other furniture keeps out of."""
    distance: Span = (1.1, 3.8)
    eye_height: Span = (0.25, 1.6)
    in_corner: bool = False
    """A second wall stands at x = 0, and the room is at x > 0."""
    opening: tuple[Span, Span, float] | None = None
    """The x and z extent, and the y, of something that is taken for a mirror but is none."""


def on_wall(rng: Generator) -> Staging:
    width, z = _wall_size(rng)
    parts = fittings.mirror(rng, width, z, _border(rng), oval=rng.random() < 0.25)
    return Staging(parts + _below(rng, width), (0, 0, sum(z) / 2), width / 2 + 0.2)


def large(rng: Generator) -> Staging:
    width, low = rng.uniform(1.4, 2.2), rng.uniform(0.3, 1.0)
    parts = fittings.mirror(rng, width, (low, rng.uniform(1.9, 2.3)), _border(rng))
    return Staging(parts, (0, 0, 1.4), width / 2 + 0.2, (0.7, 2.2))


def over_counter(rng: Generator) -> Staging:
    width, high, splash = 3.0, rng.uniform(0.75, 0.9), rng.choice([0, 0.04, 0.1])
    parts = fittings.mirror(rng, width, (high + splash, 2.3), border=0)
    parts += furniture.counter(rng, width, high, splash)
    return Staging(parts, (0, 0, high + 0.1), 1.7, (0.9, 1.9), (1.1, 1.6))


def behind_clutter(rng: Generator) -> Staging:
    width, low = rng.uniform(0.9, 1.6), rng.uniform(0.65, 0.9)
    parts = fittings.mirror(rng, width, (low, low + rng.uniform(0.7, 1.2)), _border(rng))
    parts += furniture.cabinet(rng, width)
    for side in (-1, 1):
        piece = (furniture.plant, furniture.lamp, furniture.chair)[rng.integers(3)]
        parts += moved(piece(rng, 0.5), side * rng.uniform(0.2, 0.6) * width, rng.uniform(0.4, 0.6))
    return Staging(parts, (0, 0, low + 0.4), width / 2 + 0.4, (1.7, 3.8))


def behind_person(rng: Generator) -> Staging:
    staging = large(rng) if rng.random() < 0.5 else on_wall(rng)
    person = moved(furniture.person(rng, 0.5), rng.uniform(-0.5, 0.5), rng.uniform(0.55, 0.9))
    return replace(staging, parts=staging.parts + person, distance=(1.9, 3.8))


def divided(rng: Generator) -> Staging:
    staging = large(rng)
    foot = (rng.uniform(-0.4, 0.4), rng.uniform(0.15, 0.7), 0)
    pillar = post(finishes.paint(rng), foot, rng.uniform(0.03, 0.12), 2.9)
    return replace(staging, parts=[*staging.parts, pillar], distance=(1.6, 3.5))


def thick_frame(rng: Generator) -> Staging:
    width, z = _wall_size(rng)
    parts = fittings.mirror(rng, width, z, rng.uniform(0.08, 0.16), relief=rng.uniform(0.03, 0.08))
    return Staging(parts + _below(rng, width), (0, 0, sum(z) / 2), width / 2 + 0.3)


def cabinet_door(rng: Generator) -> Staging:
    (width, z), deep = _wall_size(rng), rng.uniform(0.1, 0.22)
    border = rng.uniform(0.01, 0.04) * (rng.random() < 0.6)
    parts = moved(fittings.backed_mirror(rng, min(width, 0.9), z, border, deep), y=deep)
    return Staging(parts + _below(rng, width), (0, deep, sum(z) / 2), width / 2 + 0.2, (0.9, 3.0))


def free_standing(rng: Generator) -> Staging:
    width, z = rng.uniform(0.4, 0.8), (rng.uniform(0.15, 0.4), rng.uniform(1.5, 1.9))
    border, metal = rng.uniform(0.025, 0.07), finishes.plain(rng, "metal")
    parts = fittings.backed_mirror(rng, width, z, border, 0.01)
    parts += [post(metal, (x, -0.01, 0), 0.018, z[0]) for x in (-width / 2, width / 2)]
    y, lean = rng.uniform(0.5, 1.0), rng.uniform(0, 0.12) * (rng.random() < 0.5)
    return Staging(moved(parts, 0, y, rng.uniform(-0.5, 0.5), lean), (0, y, 1.0), 0.7, (1.1, 3.0))


def leaning(rng: Generator) -> Staging:
    width, tall, border = rng.uniform(0.5, 1.1), rng.uniform(1.4, 2.0), rng.uniform(0.02, 0.09)
    parts = fittings.backed_mirror(rng, width, (border, tall), border, 0.01)
    lean = np.radians(rng.uniform(5, 15))
    foot = (tall + border) * np.sin(lean) + 0.02
    return Staging(moved(parts, y=foot, lean=lean), (0, foot / 2, 0.9), width / 2 + 0.2)


def floor_length(rng: Generator) -> Staging:
    """As large as a door. A third have no frame, and their glass meets the floor."""
    width, border = rng.uniform(0.7, 1.4), rng.uniform(0.02, 0.08) * (rng.random() < 2 / 3)
    parts = fittings.mirror(rng, width, (border, rng.uniform(1.9, 2.2)), border)
    return Staging(parts, (0, 0, 0.8), width / 2 + 0.15)


def corner(rng: Generator) -> Staging:
    """Two mirrors that meet."""
    (first, second), high = rng.uniform(0.6, 1.4, 2), rng.uniform(0.75, 0.9)
    z = (high + rng.uniform(0.03, 0.3), rng.uniform(1.8, 2.2))
    parts = moved(fittings.mirror(rng, first, z, border=0), x=first / 2)
    parts += moved(fittings.mirror(rng, second, z, border=0), y=second / 2, turn=-np.pi / 2)
    if rng.random() < 0.6:
        parts += moved(furniture.counter(rng, first, high, 0.03), x=first / 2)
    return Staging(parts, (0, 0, 1.3), max(first, second) + 0.2, (1.8, 3.8), in_corner=True)


def picture(rng: Generator) -> Staging:
    (width, z), kind = _wall_size(rng), (fittings.picture, fittings.television)[rng.integers(2)]
    opening = (-width / 2, width / 2), z, 0.016
    parts = kind(rng, width, z) + _below(rng, width)
    return Staging(parts, (0, 0, sum(z) / 2), width / 2 + 0.2, opening=opening)


def _wall_size(rng: Generator) -> tuple[float, Span]:
    low = rng.uniform(0.95, 1.25)
    return rng.uniform(0.45, 1.4), (low, low + rng.uniform(0.5, 1.0))


def _border(rng: Generator) -> float:
    return rng.uniform(0.015, 0.07) * (rng.random() < 0.7)


def _below(rng: Generator, width: float) -> list[Part]:
    pieces = furniture.cabinet, furniture.table, furniture.sofa
    return pieces[rng.integers(3)](rng, width + 0.3) if rng.random() < 0.7 else []
