"""Things that stand in a room. Each is centred on x = 0, with its back at y = 0, facing +y."""

from itertools import product

import numpy as np
from numpy.random import Generator

from mirror_training.scenes import finishes
from mirror_training.scenes.scene import Finish, Part, ball, box, post

REACH = 0.9
"""No piece stands out farther than this from its back, in metres."""


def cabinet(rng: Generator, width: float) -> list[Part]:
    body = finishes.wood(rng) if rng.random() < 0.7 else finishes.paint(rng)
    half, deep, high = width / 2, rng.uniform(0.35, 0.55), rng.uniform(0.6, 0.9)
    knob = finishes.plain(rng, "metal")
    parts = [
        box(body, (-half, half), (0, deep), (0, high)),
        box(body, (-half - 0.02, half + 0.02), (0, deep + 0.03), (high, high + 0.03)),
    ]
    step = (high - 0.08) / 3
    for (left, right), low in product([(-half, 0), (0, half)], 0.07 + step * np.arange(3)):
        span = (left + 0.015, right - 0.015)
        parts.append(box(body, span, (deep, deep + 0.018), (low, low + step - 0.02)))
        parts.append(ball(knob, ((left + right) / 2, deep + 0.03, low + step / 2), 0.016))
    return parts + _clutter(rng, half, deep, high + 0.03)


def table(rng: Generator, width: float) -> list[Part]:
    half, deep, high = width / 2, rng.uniform(0.5, 0.8), rng.uniform(0.45, 0.78)
    return _on_legs(finishes.wood(rng), half, deep, high) + _clutter(rng, half, deep, high)


def chair(rng: Generator, width: float) -> list[Part]:
    timber, half = finishes.wood(rng), min(width / 2, 0.23)
    parts = _on_legs(timber, half, 0.45, 0.44)
    parts.append(box(finishes.fabric(rng), (-half, half), (0.04, 0.45), (0.44, 0.48)))
    parts.append(box(timber, (-half, half), (0, 0.035), (0.8, 0.92)))
    for x in np.linspace(-half + 0.02, half - 0.02, 4):
        parts.append(post(timber, (x, 0.018, 0.44), 0.014, 0.38))
    return parts


def sofa(rng: Generator, width: float) -> list[Part]:
    cloth, half = finishes.fabric(rng), width / 2
    parts = [
        box(cloth, (-half + 0.01, half - 0.01), (0.01, 0.82), (0.04, 0.28)),
        box(cloth, (-half + 0.01, half - 0.01), (0, 0.2), (0.28, rng.uniform(0.75, 0.9))),
    ]
    for side in (-1, 1):
        arm, seat = side * half, side * (half - 0.15)
        parts.append(box(cloth, (seat, arm), (0.02, 0.84), (0.03, 0.6)))
        parts.append(box(cloth, (side * 0.008, seat), (0.2, 0.86), (0.29, 0.44)))
        cushion = (seat * 0.35, seat * 0.95)
        parts.append(box(finishes.fabric(rng), cushion, (0.21, 0.33), (0.44, 0.74)))
    return parts


def bookcase(rng: Generator, width: float) -> list[Part]:
    timber, half, levels = finishes.wood(rng), min(width / 2, 0.55), int(rng.integers(3, 6))
    top = levels * 0.36 + 0.08
    parts = [box(timber, (x - 0.012, x + 0.012), (0, 0.31), (0, top)) for x in (-half, half)]
    covers = [finishes.plain(rng, "paper") for _ in range(6)]
    for level in range(levels + 1):
        z = 0.07 + level * 0.36
        parts.append(box(timber, (-half, half), (0, 0.3), (z - 0.025, z)))
        x, end = -half + 0.02, rng.uniform(-half / 2, half - 0.08)
        while level < levels and x < end:
            thick, tall = rng.uniform(0.03, 0.07), rng.uniform(0.18, 0.3)
            parts.append(box(covers[rng.integers(6)], (x, x + thick), (0.03, 0.25), (z, z + tall)))
            x += thick + 0.003
    return parts


def plant(rng: Generator, width: float) -> list[Part]:
    leaves, high, spread = finishes.foliage(rng), rng.uniform(0.8, 1.5), min(width / 2, 0.22)
    parts = [
        post(finishes.plain(rng, "ceramic"), (0, 0.32, 0), 0.15, 0.32),
        post(finishes.wood(rng), (0, 0.32, 0), 0.015, high),
    ]
    for _ in range(45):
        x, y = rng.uniform(-spread, spread, 2)
        centre = (x, 0.32 + y, rng.uniform(0.45, 1.05) * high)
        parts.append(ball(leaves, centre, rng.uniform(0.03, 0.085)))
    return parts


def lamp(rng: Generator, width: float) -> list[Part]:
    metal, high = finishes.plain(rng, "metal"), rng.uniform(1.2, 1.5)
    return [
        box(metal, (-0.12, 0.12), (0.13, 0.37), (0, 0.025)),
        post(metal, (0, 0.25, 0), 0.013, high),
        post(finishes.fabric(rng), (0, 0.25, high - 0.05), min(width / 2, 0.18), 0.28),
    ]


def counter(rng: Generator, width: float, high: float, splash: float) -> list[Part]:
    """A vanity whose top is `high` above the floor, with an upstand of `splash` at the wall."""
    half, deep = width / 2, rng.uniform(0.45, 0.62)
    top = finishes.tile(rng) if rng.random() < 0.4 else finishes.plain(rng, "ceramic")
    parts = [
        box(finishes.wood(rng), (-half, half), (0, deep - 0.03), (0, high - 0.04)),
        box(top, (-half, half), (0, deep), (high - 0.04, high)),
        box(top, (-half, half), (0, 0.02), (high - 0.01, high + splash)),
    ]
    return parts + _clutter(rng, half, deep, high) + _clutter(rng, half, deep, high)


def person(rng: Generator, width: float) -> list[Part]:
    tall, half = rng.uniform(1.55, 1.9), min(width / 2, rng.uniform(0.15, 0.2))
    shirt, trousers = finishes.fabric(rng), finishes.fabric(rng)
    skin = Finish("skin", rng.uniform(0.15, 0.8) * np.array([1, 0.68, 0.52]))
    parts = [ball(skin, (0, 0.2, tall - 0.11), 0.11), post(skin, (0, 0.2, tall - 0.35), 0.05, 0.2)]
    for side in (-1, 1):
        parts += [
            post(trousers, (side * half / 2, 0.2, 0), 0.075, 0.52 * tall),
            post(shirt, (side * half * 0.4, 0.2, 0.5 * tall), half * 0.65, 0.3 * tall),
            ball(shirt, (side * half * 0.6, 0.2, 0.79 * tall), half * 0.65),
            post(shirt, (side * (half + 0.05), 0.2, 0.45 * tall), 0.045, 0.35 * tall),
        ]
    return parts


def _on_legs(finish: Finish, half: float, deep: float, high: float) -> list[Part]:
    corners = product((-half + 0.04, half - 0.04), (0.04, deep - 0.04))
    legs = [post(finish, (x, y, 0), 0.022, high - 0.02) for x, y in corners]
    return [*legs, box(finish, (-half, half), (0, deep), (high - 0.04, high))]


def _clutter(rng: Generator, half: float, deep: float, z: float) -> list[Part]:
    parts = []
    for _ in range(rng.integers(1, 6)):
        x, y = rng.uniform(-half + 0.1, half - 0.1), rng.uniform(0.15, deep - 0.1)
        radius, tall = rng.uniform(0.025, 0.07), rng.uniform(0.05, 0.26)
        if rng.random() < 0.5:
            glaze = finishes.plain(rng, "ceramic")
            parts.append(ball(glaze, (x, y, z + radius), radius))
            parts.append(post(glaze, (x, y, z), radius / 2, radius + tall))
        else:
            sides = (x - radius, x + radius), (y - radius, y + radius)
            parts.append(box(finishes.plain(rng, "plastic"), *sides, (z, z + tall)))
    return parts
