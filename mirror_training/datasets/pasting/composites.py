"""Makes a labelled example with a pasted mirror, or a look-alike, out of two real frames."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.arrays import Array
from mirror_perception.geometry.camera import size_of
from mirror_perception.geometry.survey import Survey
from mirror_training.datasets.labelled import Example, Source
from mirror_training.datasets.pasting import places
from mirror_training.datasets.pasting.contents import flat_thing, reflection
from mirror_training.datasets.pasting.framing import blended, framed
from mirror_training.datasets.pasting.places import Place
from mirror_training.datasets.weak_labels import MIRROR_OBJECT, PICTURE, PROPS, WALL
from mirror_training.scenes.sensor import blotches

_CLOSE_UPS = 0.4
_LOOK_ALIKES = 0.2
_WIDTH = 608
"""Frames are brought to this size, for which the lengths in pixels here are meant."""
_CLOSE_UP_SIZES = ((400, 500), (400, 500), (360, 640), (560, 420), (640, 360), (460, 460))


def composite(rng: Generator, source: Source) -> Example:
    number = int(rng.integers(len(source.names)))
    # Neighbouring frames are often the same room, which is what a mirror shows.
    near = rng.choice([-2, -1, 1, 2]) if rng.random() < 0.7 else rng.integers(len(source.names))
    host, other = (
        _resized(source.read(source.names[index % len(source.names)]))
        for index in (number, number + near)
    )
    place = None if rng.random() < _CLOSE_UPS else _place_in_room(rng, host)
    if place is not None:
        return _pasted(rng, host, other, place)
    host = _backdrop(rng, host)
    place = places.close_up(rng, host.color.shape[:2])
    pasted = _pasted(rng, host, other, place) if place.glass.any() else host
    return _with_props(rng, pasted, other) if rng.random() < 0.5 else pasted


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


def _place_in_room(rng: Generator, host: Example) -> Place | None:
    if host.depth is None or host.camera is None or host.mask is None or host.mask.any():
        return None
    survey, place = Survey(host.mask, host.depth, host.camera), None
    if host.objects is not None and rng.random() < 0.5:
        place = places.in_real_frame(rng, survey, host.objects)
    return place if place and place.glass.any() else places.on_wall(rng, survey, host.objects)


def _backdrop(rng: Generator, host: Example) -> Example:
    """A part of the frame, most often one with much wall in it. It has no depth."""
    size = np.array(_CLOSE_UP_SIZES[rng.integers(len(_CLOSE_UP_SIZES))])
    whole = np.array(size_of(host.color))
    sides = (size * min(whole / size) * rng.uniform(0.5, 1)).astype(int)
    corners = rng.integers(0, whole - sides + 1, (5, 2))
    windows = [np.s_[top : top + sides[1], left : left + sides[0]] for left, top in corners]
    objects = np.zeros(whole[::-1], np.uint8) if host.objects is None else host.objects
    window, shape = max(windows, key=lambda w: np.mean(objects[w] == WALL)), tuple(size.tolist())
    assert host.mask is not None
    mask, objects = (_nearest(layer[window], shape) for layer in (host.mask, objects))
    return Example(cv2.resize(host.color[window], shape), None, mask, objects)


def _pasted(rng: Generator, host: Example, other: Example, place: Place) -> Example:
    glass, color = place.glass, host.color.astype(np.float32)
    is_mirror, frame = rng.random() > _LOOK_ALIKES or place.has_frame, np.zeros_like(glass)
    if not place.has_frame:
        color, frame = framed(rng, color, place)
    if is_mirror:
        content, behind = reflection(rng, host, other, place)
    else:
        content, behind = flat_thing(rng, other, place), np.zeros(glass.shape, np.float32)
    color = blended(color, content, glass)

    depth, objects = host.depth, host.objects
    if depth is not None and host.camera is not None and place.plane is not None:
        flat = places.depth_of(place.plane, host.camera) - 0.015
        depth = np.where(glass, flat + _as_measured(rng, behind, glass), depth)
        depth = np.where(frame, flat - rng.uniform(0, 0.03), depth).astype(np.float32)
    if objects is not None:
        objects = np.where(glass | frame, MIRROR_OBJECT if is_mirror else PICTURE, objects)
    assert host.mask is not None
    mask = np.where(glass | frame, glass & is_mirror, host.mask)
    return Example(_photographed(rng, color), depth, mask, objects)


def _as_measured(rng: Generator, behind: Array, glass: Array) -> Array:
    """Some drivers fill holes from their borders, which leaves a mirror flat in part or whole."""
    luck = rng.random()
    if luck < 0.45:
        return behind
    seen: Array = glass & (blotches(rng, glass.shape, 70) > rng.uniform(-2.5, 1.5))
    seen = cv2.erode(seen.view(np.uint8), np.ones((rng.integers(1, 9),) * 2)) * (luck < 0.9)
    return cv2.blur(np.nan_to_num(behind) * seen, (int(rng.integers(2, 10)),) * 2)


def _with_props(rng: Generator, example: Example, other: Example) -> Example:
    """Stands something from `other` before the lower part of the picture, with its reflection."""
    if other.objects is None or example.mask is None or example.objects is None:
        return example
    # NYU counts the unlabelled seams between things as one of these classes.
    props = cv2.morphologyEx(
        np.isin(other.objects, PROPS).view("u1"), cv2.MORPH_OPEN, np.ones((9, 9))
    )
    _, labels, stats, _ = cv2.connectedComponentsWithStats(props)
    usable = np.flatnonzero((stats[:, 4] > 1500) & (stats[:, 4] < 30_000))
    color, mask, objects = example.color, example.mask, example.objects
    for label in rng.permutation(usable)[:2]:
        (left, top, width, height, _), size = stats[label], size_of(color)
        scale = min(rng.uniform(0.9, 1.6), 0.55 * size[1] / height)
        foot = np.array(size) * rng.uniform((0.05, 0.8), (0.95, 1.1))
        for shrink, shift in ((0.88, rng.normal((0, -25), (40, 10))), (1.0, np.zeros(2))):
            corner = foot + shift - scale * shrink * np.array([left + width / 2, top + height])
            warp = np.column_stack([scale * shrink * np.eye(2), corner])
            cover = cv2.warpAffine((labels == label).view("u1"), warp, size) > 0
            cover &= mask | (shrink == 1)
            color = blended(color, shrink * cv2.warpAffine(other.color, warp, size), cover)
        mask, objects = mask & ~cover, np.where(cover, 0, objects)
    return replace(example, color=color.astype(np.uint8), mask=mask, objects=objects)


def _photographed(rng: Generator, color: Array) -> Array:
    """One grain and one compression over all, so that neither tells pasted parts from real."""
    grainy = color + rng.uniform(0, 3) * rng.standard_normal(color.shape, np.float32)
    quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))
    encoded = cv2.imencode(".jpg", np.nan_to_num(grainy).clip(0, 255).astype(np.uint8), quality)[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
