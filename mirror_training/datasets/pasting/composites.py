"""Makes a labelled example with a pasted mirror, opening or picture, out of real frames."""

from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import size_of
from mirror_perception.fitting.sampled_frame import SampledFrame
from mirror_training.datasets.labelled import Example
from mirror_training.datasets.pasting import contents, places
from mirror_training.datasets.pasting.framing import blended, framed
from mirror_training.datasets.pasting.places import Place
from mirror_training.datasets.weak_labels import DOOR, MIRROR_OBJECT, PICTURE, TELEVISION
from mirror_training.scenes.sensor import blotches

Kind = Literal["mirror", "opening", "picture"]
_WIDTH = 456
"""Frames are brought to this size, for which the lengths in pixels here are meant."""


def composite(
    rng: Generator, kind: Kind, host: Example, other: Example, photo: Example | None = None
) -> Example | None:
    """None if `host`, a frame with depth and no mirror, has no place for it.

    `other` stands for the room that is seen in the glass or through the opening. A mirror shows
    what the one in `photo` does instead, if that is given.
    """
    host, other = _resized(host), _resized(other)
    assert host.mask is not None
    assert host.depth is not None
    assert host.camera is not None
    sampled, place = SampledFrame(host.mask, host.depth, host.camera), None
    if host.objects is not None and kind != "picture" and rng.random() < 0.4:
        hosts = (DOOR,) if kind == "opening" else (PICTURE, TELEVISION)
        place = places.in_real_frame(rng, sampled, host.objects, hosts)
    if place is None or not place.glass.any():
        place = places.on_wall(rng, sampled, host.objects, plain=kind == "opening")
    return None if place is None else _pasted(rng, kind, host, other, photo, place)


def _resized(example: Example) -> Example:
    width, height = size_of(example.color)
    size = _WIDTH, round(_WIDTH * height / width)
    depth, mask, objects = (
        None if layer is None else _nearest(layer, size)
        for layer in (example.depth, example.mask, example.objects)
    )
    color = cv2.resize(example.color, size, interpolation=cv2.INTER_AREA)
    return Example(
        color, depth, mask, objects, camera=example.camera and example.camera.scaled_to(size)
    )


def _nearest(layer: Array, size: tuple[int, ...]) -> Array:
    resized = cv2.resize(layer.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)
    return resized.astype(layer.dtype)


def _pasted(
    rng: Generator, kind: Kind, host: Example, other: Example, photo: Example | None, place: Place
) -> Example:
    glass, color, frame = place.glass, host.color.astype(np.float32), np.zeros_like(place.glass)
    if not place.has_frame and (kind != "opening" or rng.random() < 0.3):
        color, frame = framed(rng, color, place)
    if kind == "mirror":
        content, behind = contents.reflection(rng, host, other, place, photo)
        behind = _as_measured(rng, behind, glass)
    elif kind == "opening":
        content, behind = contents.opening(rng, host, other, place)
    else:
        content, behind = contents.flat_thing(rng, other, place), np.zeros(glass.shape)

    assert host.depth is not None
    assert host.camera is not None
    flat = places.depth_of(place.plane, host.camera) - 0.015
    depth = np.where(glass, flat + behind, host.depth)
    depth = np.where(frame, flat - rng.uniform(0, 0.03), depth).astype(np.float32)
    objects = host.objects
    if objects is not None:
        thing = {"mirror": MIRROR_OBJECT, "picture": PICTURE, "opening": 0}[kind]
        objects = np.where(glass | frame, np.uint8(thing), objects)
    color = _photographed(rng, blended(color, content, glass))
    return Example(color, depth, glass & (kind == "mirror"), objects)


def _as_measured(rng: Generator, behind: Array, glass: Array) -> Array:
    """Some drivers fill holes from their borders, which leaves a mirror flat in part or whole."""
    luck = rng.random()
    if luck < 0.45:
        return behind
    seen: Array = glass & (blotches(rng, glass.shape, 70) > rng.uniform(-2.5, 1.5))
    seen = cv2.erode(seen.view(np.uint8), np.ones((rng.integers(1, 9),) * 2)) * (luck < 0.9)
    return cv2.blur(np.nan_to_num(behind) * seen, (int(rng.integers(2, 10)),) * 2)


def _photographed(rng: Generator, color: Array) -> Array:
    """One grain and one compression over all, so that neither tells pasted parts from real."""
    grainy = color + rng.uniform(0, 3) * rng.standard_normal(color.shape, np.float32)
    quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))
    encoded = cv2.imencode(".jpg", np.nan_to_num(grainy).clip(0, 255).astype(np.uint8), quality)[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
