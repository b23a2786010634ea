"""Builds a whole floor from its plan, and films a drive through it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_training.scenes import finishes, fittings, furniture
from mirror_training.scenes.fittings import Span
from mirror_training.scenes.render import Renderer, View
from mirror_training.scenes.room import DOOR_HEIGHT, door_frame
from mirror_training.scenes.scene import Finish, Light, Part, Scene, box, look_at, moved, placement

LIFT_DEPTH = 1.8
_CEILING, _THICKNESS, _JOINT = 2.6, 0.12, 0.01


class Gap(NamedTuple):
    """A doorway, or the frame of a glass wall."""

    wall: str
    along: float
    """Metres from the wall's start to its middle."""
    width: float
    behind: str = "room"
    """`room`, `glazed` for a room too, `lift`, `niche`, or `plan` if the plan's walls are there."""
    sill: float = 0.0
    """Metres of wall below it."""
    is_framed: bool = True


class Staged(NamedTuple):
    """Anything else along a wall."""

    wall: str
    along: float
    width: float
    parts: Sequence[Part]


class Glazing(NamedTuple):
    """A mirror on a wall."""

    wall: str
    along: float
    width: float
    out: float = 0.0
    """How far it stands out from the wall. Anything that does is a wardrobe."""
    panes: int = 1
    border: float = 0.04
    bottom: Span = (0.12, 0.35)
    """The range that the height of its lower edge is drawn from."""
    tint: tuple[float, float, float] = (1, 1, 1)


@dataclass(frozen=True)
class FloorPlan:
    size: tuple[float, float]
    walls: Mapping[str, tuple[float, float, float, float]]
    """x, y, turn and length. A wall faces left, as seen from its start."""
    doorways: Sequence[Gap]
    mirrors: Mapping[str, Glazing]
    lamps: Sequence[tuple[float, float]]
    """Besides one behind each gap."""
    glass_walls: Sequence[Gap] = field(default_factory=tuple)
    """Perfectly clear: only their frames are drawn."""
    staged: Sequence[Staged] = field(default_factory=tuple)

    def ends_of(self, wall: str, along: float, width: float, out: float = 0.0) -> Array:
        """(2, 2): the ends of a doorway or a mirror on the floor plan."""
        ends = [(along + way * width / 2, out, 0, 1) for way in (-1, 1)]
        return np.asarray(ends @ placement(*self.walls[wall][:3]).T)[:, :2]

    def glass_of(self, name: str) -> Array:
        """The same for a mirror's glass, within its frame."""
        wall, along, width, out, _, border, *_ = self.mirrors[name]
        return self.ends_of(wall, along, width - 2 * border - _JOINT, out + fittings.FACE)

    def build(self, rng: Generator) -> Scene:
        scene, whole = Scene(), [(-4, side + 4) for side in self.size]
        floor = (finishes.tile(rng), finishes.carpet(rng), finishes.wood(rng, 8))[rng.integers(3)]
        scene.add([box(floor, whole[0], whole[1], (-0.1, 0))])
        scene.add([box(finishes.white_paint(), whole[0], whole[1], (_CEILING, _CEILING + 0.1))])
        gaps = [*self.doorways, *self.glass_walls]
        for name, (*place, length) in self.walls.items():
            doors = sorted(gap for gap in gaps if gap.wall == name)
            scene.add(_wall(finishes.paint(rng), length, doors), *place)
            fitted: list[Gap | Glazing | Staged] = [*gaps, *self.mirrors.values(), *self.staged]
            taken = [(each.along, each.width) for each in fitted if each.wall == name]
            for along in np.arange(1.2, length - 1, 2.3):
                if all(abs(along - middle) > width / 2 + 0.9 for middle, width in taken):
                    scene.add(moved(_furnishing(rng), along), *place)
        closed = [gap for gap in gaps if gap.behind != "plan"]
        for gap in closed:
            scene.add(moved(_room(rng, gap), gap.along), *self.walls[gap.wall][:3])
        for each in self.mirrors.values():
            scene.add(moved(_mirror(rng, each), each.along, each.out), *self.walls[each.wall][:3])
        for wall, along, _, parts in self.staged:
            scene.add(moved(parts, along), *self.walls[wall][:3])

        spots = [*self.lamps, *(self.ends_of(*gap[:3], -1.0).mean(axis=0) for gap in closed)]
        scene.lights = [Light(np.array([*xy, 2.1]), np.full(3, rng.uniform(2, 5))) for xy in spots]
        return scene


def stops(rng: Generator, route: Array, step: float, turn: float) -> Iterator[Array]:
    """x, y and yaw along a route of x, y and degrees, `step` metres or `turn` degrees apart.

    The robot weaves, and differently each time.
    """
    route, phase = route * (1, 1, np.pi / 180), rng.uniform(2, 4)
    for start, end in pairwise(route):
        move = end - start
        length = np.hypot(*move[:2])
        count, sway = max(length / step, abs(move[2]) / np.radians(turn)), 0.3 * (length > 4)
        across = np.array([-np.sin(start[2]), np.cos(start[2]), 0])
        for share in np.linspace(0, 1, round(count), endpoint=False):
            weave = sway * np.sin(np.pi * share) * np.sin(phase + share * length)
            yield start + share * move + weave * (across + np.array([0, 0, 1.0]))


def film(
    scene: Scene, body: Sequence[Part], eye: Array, camera: Camera, samples: int, seed: int
) -> View:
    """The view of a robot whose camera is at x, y, height and yaw."""
    position, yaw = eye[:3], eye[3]
    pose = look_at(position, position + np.array([np.cos(yaw), np.sin(yaw), 0.03]))
    # The path tracer picks lights evenly, so far ones would add only noise.
    lights = sorted(scene.lights, key=lambda light: np.linalg.norm(light.position - position))[:5]
    now = Scene(scene.parts + moved(body, eye[0], eye[1], yaw + np.pi / 2), lights)
    return Renderer(now).view(camera, pose, samples, seed)


def _wall(finish: Finish, length: float, gaps: list[Gap]) -> list[Part]:
    edges = [0, *(gap.along + way * gap.width / 2 for gap in gaps for way in (-1, 1)), length]
    white, parts = finishes.white_paint(), list[Part]()
    for number, span in enumerate(pairwise(edges)):
        parts.append(box(finish, span, (-_THICKNESS, 0), (number % 2 * DOOR_HEIGHT, _CEILING)))
        if number % 2 == 0:
            parts.append(box(white, span, (0, 0.012), (0, 0.08)))
            continue
        gap = gaps[number // 2]
        if gap.is_framed:
            parts += door_frame(white, *span)
        if gap.sill:
            parts.append(box(finish, span, (-_THICKNESS, 0), (0, gap.sill)))
    return parts


def _room(rng: Generator, gap: Gap) -> list[Part]:
    """What lies behind a gap."""
    if gap.behind == "niche":
        across = -gap.width / 2 - 0.1, gap.width / 2 + 0.1
        deep = rng.uniform(0.15, 0.6)
        shelves = [(z - 0.03, z) for z in np.arange(gap.sill, _CEILING, rng.uniform(0.35, 1.5))]
        finish = finishes.wood(rng)
        parts = [box(finish, across, (-deep, -0.01), each) for each in shelves]
        parts += [box(finish, (x - 0.1, x + 0.1), (-deep, -0.01), (0, _CEILING)) for x in across]
        return [*parts, box(finish, across, (-deep - 0.1, -deep), (0, _CEILING))]
    is_lift = gap.behind == "lift"
    half, deep = (0.85, LIFT_DEPTH) if is_lift else (gap.width / 2 + 1.0, rng.uniform(2.0, 2.8))
    finish, up = finishes.steel(rng) if is_lift else finishes.paint(rng), (0, _CEILING)
    parts = [box(finish, (-half, half), (-deep - 0.1, -deep), up)]
    parts += [box(finish, (x, x + 0.1), (-deep, -_THICKNESS), up) for x in (-half - 0.1, half)]
    return parts if is_lift else parts + moved(furniture.bookcase(rng, 1.1), 0.4, -deep)


def _mirror(rng: Generator, mirror: Glazing) -> list[Part]:
    z, half, pitch = (
        (rng.uniform(*mirror.bottom), 2.1),
        mirror.width / 2,
        mirror.width / mirror.panes,
    )
    parts = list[Part]()
    for x in (np.arange(mirror.panes) + 0.5) * pitch - half:
        glass, *frame = fittings.mirror(rng, pitch - 2 * mirror.border - _JOINT, z, mirror.border)
        tinted = replace(glass.finish, albedo=glass.finish.albedo * mirror.tint)
        parts += moved([replace(glass, finish=tinted), *frame], x)
    if mirror.out > 0:
        parts.append(box(finishes.wood(rng), (-half, half), (0.01 - mirror.out, 0.012), (0, 2.2)))
    return parts


def _furnishing(rng: Generator) -> list[Part]:
    below = (furniture.cabinet, furniture.plant, furniture.table)[rng.integers(3)](rng, 0.9)
    return below + fittings.picture(rng, 0.8, (1.3, 1.9))
