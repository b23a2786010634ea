"""What a pasted place shows: a reflection, another room, or something flat."""

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_images, size_of
from mirror_training.datasets.labelled import Example
from mirror_training.datasets.pasting.places import Place, depth_of
from mirror_training.datasets.weak_labels import PICTURE, TELEVISION, WHITEBOARD, WINDOW
from mirror_training.scenes import finishes
from mirror_training.scenes.sensor import blotches

FLAT_THINGS = (PICTURE, PICTURE, TELEVISION, WHITEBOARD, WINDOW)
_SMALLEST_DONOR = 4000
"""Pixels of a real mirror whose content is pasted."""


def reflection(
    rng: Generator, host: Example, other: Example, place: Place, photo: Example | None
) -> tuple[Array, Array]:
    """(H, W, 3) colour, and (H, W) metres behind the glass. `other` stands for the unseen room."""
    color, behind = _room(rng, host, other, place)
    if photo is not None and photo.mask is not None:
        glass = cv2.resize(photo.mask.astype(np.uint8), size_of(photo.color))
        boxes = cv2.connectedComponentsWithStats(glass)[2][1:]
        if len(boxes) and boxes[:, 4].max() > _SMALLEST_DONOR:
            warp = _fitting(rng, place.glass, tuple(boxes[boxes[:, 4].argmax(), :4]), 0.8)
            color = _lit_like(rng, host, photo, warp)
    assert host.depth is not None
    assert host.camera is not None
    twins, depth = _mirrored(host.color, host.depth, host.camera, place.plane)
    depth -= depth_of(place.plane, host.camera)
    nearer = depth < np.maximum(behind, 1.5)
    color[nearer], behind[nearer] = twins[nearer], depth[nearer]
    tint = rng.uniform(0.75, 1.05) * rng.uniform(0.95, 1.03, 3)
    return color * tint + rng.uniform(0, 14) * (rng.random() < 0.4), behind


def opening(rng: Generator, host: Example, other: Example, place: Place) -> tuple[Array, Array]:
    """As `reflection`, but nothing has a twin, and the wall's thickness shows as a jamb."""
    color, behind = _room(rng, host, other, place)
    camera, glass, thickness = host.camera, place.glass, rng.uniform(0.1, 0.3)
    assert camera is not None
    pixel = np.argwhere(glass).mean(axis=0, keepdims=True).astype(int).T
    front = camera.rays(*pixel) * depth_of(place.plane, camera)[tuple(pixel)]
    back = front + thickness * place.plane / np.linalg.norm(place.plane)
    down, right = (np.array(camera.project(back)) - pixel)[:, 0]
    shift = np.array([[1, 0, -right], [0, 1, -down]])
    through = _warped((place.outside < 0).view("u1"), shift, camera.size)
    jamb = cv2.erode(through, np.ones((3, 3))) == 0
    around = (cv2.dilate(glass.view("u1"), np.ones((15, 15))) > 0) & ~glass
    light = rng.uniform(0.55, 1.2) * (1 + 0.06 * blotches(rng, glass.shape, 60)[..., None])
    wall = np.median(host.color[around if around.any() else glass], axis=0) * light
    color = np.where(jamb[..., None], wall, color * rng.uniform(0.6, 1.2))
    return color, np.where(jamb, thickness / 2, behind + thickness)


def flat_thing(rng: Generator, other: Example, place: Place) -> Array:
    """(H, W, 3): a real picture, screen or window from `other`, or else an invented one."""
    size = place.outside.shape[::-1]
    if other.objects is not None:
        for kind in rng.permutation(FLAT_THINGS):
            boxes = cv2.connectedComponentsWithStats((other.objects == kind).view("u1"))[2][1:]
            boxes = boxes[(boxes[:, 4] > 3000) & (boxes[:, 4] > 0.6 * boxes[:, 2] * boxes[:, 3])]
            if len(boxes):
                warp = _fitting(rng, place.glass, tuple(rng.choice(boxes)[:4]), least_share=0.7)
                return _warped(other.color, warp, size).astype(np.float32)
    light = 1 + 0.08 * blotches(rng, size[::-1], 120)[..., None]
    if rng.random() < 0.2:
        return light * rng.uniform(10, 35) * rng.uniform(0.9, 1.1, 3)
    art = (230 * finishes.artwork(rng).albedo.clip(0, 1) ** 0.5).astype(np.float32)
    return light * _warped(art, _fitting(rng, place.glass, (0, 0, *size_of(art)), 0.7), size)


def _room(rng: Generator, host: Example, other: Example, place: Place) -> tuple[Array, Array]:
    """A part of `other` that fills the place: its colour, and its metres behind the wall."""
    assert other.depth is not None
    warp = _fitting(rng, place.glass, (0, 0, *size_of(other.color)), least_share=0.15)
    metres = _warped(other.depth, warp, size_of(host.color), cv2.INTER_NEAREST)
    return _lit_like(rng, host, other, warp), metres * rng.uniform(0.25, 1.1)


def _lit_like(rng: Generator, host: Example, other: Example, warp: Array) -> Array:
    color = _warped(other.color, warp, size_of(host.color)).astype(np.float32)
    own, theirs = (picture[::8, ::8].mean(axis=(0, 1)) + 5 for picture in (host.color, other.color))
    return np.asarray(color * (own / theirs) ** rng.uniform(0.4, 1), np.float32)


def _fitting(rng: Generator, glass: Array, box: tuple[int, ...], least_share: float) -> Array:
    """The 2x3 map from the glass's pixels into a random part of a box, flipped and turned a bit."""
    left, top, *sides = cv2.boundingRect(glass.view(np.uint8))
    largest = min(np.divide(box[2:], sides))
    # The same scale as its surroundings, where that fits: blur would give the pasting away.
    scale = min(largest, max(rng.uniform(0.7, 2.0), least_share * largest))
    slack = (np.array(box[2:]) - scale * np.array(sides)) / 2
    centre = np.add(box[:2], np.divide(box[2:], 2)) + rng.uniform(-1, 1, 2) * slack
    turn = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 5), scale)[:, :2] * (-1, 1)
    return np.column_stack([turn, centre - turn @ (left + sides[0] / 2, top + sides[1] / 2)])


def _warped(image: Array, warp: Array, size: tuple[int, ...], how: int = cv2.INTER_LINEAR) -> Array:
    flags = how | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, warp, size, flags=flags, borderMode=cv2.BORDER_REFLECT)


def _mirrored(color: Array, metres: Array, camera: Camera, plane: Array) -> tuple[Array, Array]:
    """The frame's own things as the mirror shows them, and their depth: infinite where none."""
    x, y = (rays[::2, ::2] for rays in ray_images(camera))
    points = np.dstack([x, y, np.ones_like(x)]) * metres[::2, ::2, None]
    height = (1 - points @ plane) / np.linalg.norm(plane)
    twins = points + 2 * height[..., None] * plane / np.linalg.norm(plane)
    real = (height > 0.08) & (twins[..., 2] > 0.3)
    order = np.argsort(-twins[real][:, 2])
    twins, colors = twins[real][order], color[::2, ::2][real][order]
    rows, columns = np.rint(np.array(camera.project(twins)) / 2).astype(int)
    within = (rows >= 0) & (rows < x.shape[0]) & (columns >= 0) & (columns < x.shape[1])
    canvas: Array = np.zeros((*x.shape, 5), np.float32)
    values = np.column_stack([colors, twins[:, 2], np.ones(len(twins))])
    canvas[rows[within], columns[within]] = values[within]
    # Points land with gaps between them.
    canvas = np.where(canvas[..., 4:] > 0, canvas, cv2.blur(canvas, (3, 3)))
    covered = cv2.resize(cv2.blur(canvas[..., 4], (5, 5)), camera.size) > 0.55
    canvas = cv2.resize(canvas, camera.size)
    canvas = canvas[..., :4] / np.maximum(canvas[..., 4:], 1e-3)
    return canvas[..., :3], np.where(covered & (canvas[..., 3] > 0.3), canvas[..., 3], np.inf)
