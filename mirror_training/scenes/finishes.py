"""Procedural surface finishes, so that scenes need no outside assets."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_training.scenes.scene import Finish

_TEXELS = 192


def paint(rng: Generator) -> Finish:
    return Finish("paint", _mottled(rng, _tint(rng, (0, 0.4), (0.55, 0.88)), 0.05, 6), repeat=2.5)


def white_paint() -> Finish:
    return Finish("paint", np.full(3, 0.82))


def wood(rng: Generator, planks: int = 1) -> Finish:
    base = _tint(rng, (0.5, 0.85), (0.12, 0.6), hue=(0.04, 0.09))
    grain = 1 + 0.22 * _noise(rng, 70, 4) + 0.1 * _noise(rng, 12, 2)
    if planks > 1:
        rows = np.arange(_TEXELS) * planks
        grain *= rng.uniform(0.75, 1.2, planks)[rows // _TEXELS, None]
        grain[rows % _TEXELS < planks] *= 0.5
    return Finish("wood", grain[..., None] * base, rng.uniform(0.2, 0.5), repeat=1.3)


def fabric(rng: Generator) -> Finish:
    weave = _mottled(rng, _tint(rng, (0.1, 0.8), (0.1, 0.65)), 0.25, 96)
    if rng.random() < 0.35:
        weave[np.arange(_TEXELS) // rng.choice([8, 16, 24]) % 2 == 0] *= rng.uniform(0.4, 0.8)
    return Finish("fabric", weave, repeat=0.7)


def carpet(rng: Generator) -> Finish:
    pile = _mottled(rng, _tint(rng, (0.1, 0.7), (0.12, 0.5)), 0.45, 128)
    return Finish("carpet", pile, repeat=1.2)


def tile(rng: Generator) -> Finish:
    glaze = _mottled(rng, _tint(rng, (0, 0.35), (0.35, 0.85)), 0.08, 12)
    joints = np.arange(_TEXELS) % (_TEXELS // 4) < 2
    glaze[joints[:, None] | joints] = rng.uniform(0.12, 0.4)
    return Finish("tile", glaze, rng.uniform(0.08, 0.3), repeat=rng.uniform(0.6, 1.8))


def plain(rng: Generator, material: str) -> Finish:
    return Finish(material, _tint(rng, (0, 0.85), (0.08, 0.8)), rng.uniform(0.15, 0.5))


def steel(rng: Generator) -> Finish:
    brushed = 1 + 0.08 * _noise(rng, 2, 96)
    grey = _tint(rng, (0, 0.15), (0.25, 0.7))
    return Finish("metal", brushed[..., None] * grey, rng.uniform(0.15, 0.4), repeat=1.0)


def foliage(rng: Generator) -> Finish:
    green = _tint(rng, (0.65, 0.9), (0.12, 0.3), hue=(0.24, 0.34))
    return Finish("foliage", _mottled(rng, green, 0.8, 24))


def artwork(rng: Generator) -> Finish:
    cells = rng.integers(2, 7)
    washes = np.array([_tint(rng, (0.1, 0.9), (0.1, 0.8)) for _ in range(cells**2)])
    canvas = cv2.resize(washes.reshape(cells, cells, 3), (_TEXELS, _TEXELS))
    for _ in range(rng.integers(0, 14)):
        corners = rng.integers(0, _TEXELS, (rng.integers(3, 5), 2), dtype=np.int32)
        cv2.fillPoly(canvas, [corners], _tint(rng, (0, 0.9), (0.03, 0.8)).tolist())
    return Finish("photograph", canvas)


def screen() -> Finish:
    return Finish("glass", np.full(3, 0.01), roughness=0.08)


def daylight(rng: Generator) -> Finish:
    view = _mottled(rng, np.array([0.7, 0.8, 0.9]), 0.3, 8)
    return Finish("glass", view, glow=rng.uniform(1.0, 3.0))


def silver(rng: Generator) -> Finish:
    return Finish("mirror", rng.uniform(0.72, 0.93) * rng.uniform(0.94, 1.0, 3))


def _tint(
    rng: Generator,
    saturation: tuple[float, float],
    value: tuple[float, float],
    hue: tuple[float, float] = (0, 1),
) -> Array:
    return np.array(colorsys.hsv_to_rgb(*(rng.uniform(*span) for span in (hue, saturation, value))))


def _noise(rng: Generator, rows: int, columns: int) -> Array:
    return cv2.resize(rng.uniform(-1, 1, (rows, columns)), (_TEXELS, _TEXELS))


def _mottled(rng: Generator, color: Array, strength: float, cells: int) -> Array:
    return (1 + strength * _noise(rng, cells, cells))[..., None] * color
