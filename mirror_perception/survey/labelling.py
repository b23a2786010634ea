"""A frame's masks of mirrors and glass, from the map alone."""

from collections.abc import Sequence

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth, tolerance
from mirror_perception.core.frame import Frame
from mirror_perception.core.mirror import Kind
from mirror_perception.core.pose import Pose
from mirror_perception.detection.picture import Picture
from mirror_perception.mapping.alignment import align
from mirror_perception.mapping.association import in_opening
from mirror_perception.mapping.index import SurfaceIndex
from mirror_perception.mapping.projection import Projection
from mirror_perception.mapping.view import CoarseImages, View

_SLACK = 0.12
"""Metres by which the depth may move a found mirror from where the pose puts it."""
_RELIEF = 0.04
"""Metres behind the plane, within which a reading is of a frame or of the wall."""
_BORDER = 0.2
"""Metres by which an outline may overlap its wall."""
_EDGE_HOLES = 0.006
"""Of the image's width."""


def surface_masks(frame: Frame, pose: Array, index: SurfaceIndex) -> tuple[Array, Array]:
    """Of mirrors and of glass: (H, W) bool, without what stands before them."""
    assert frame.depth is not None
    assert frame.camera is not None
    metres, seen = frame.depth.metres, []
    coarse = CoarseImages.of(frame.color, metres, frame.camera)
    view = View(metres, frame.camera, coarse, Pose(pose), 0.0, Picture.CLEAR)
    for surface in index.in_view(pose, coarse, coarse.reach):
        to_camera = np.linalg.inv(pose) @ surface.pose
        correction = align(surface, to_camera, view, _SLACK).correction
        seen.append(Projection(surface, to_camera @ correction, view, _SLACK))
    mirrors, glass = (_mask(kind, seen, frame.depth) for kind in (Kind.MIRROR, Kind.GLASS))
    return mirrors, glass


def _mask(kind: Kind, seen: Sequence[Projection], depth: Depth) -> Array:
    openings = [each for each in seen if each.surface.kind is Kind.OPENING]
    mask = np.zeros(depth.raw.shape, bool)
    for each in (each for each in seen if each.surface.kind is kind):
        if each.surface.is_declared:
            _add(mask, each, each.glass)
        elif not each.is_from_behind:
            _add(mask, each, each.glass & ~in_opening(each.depth, openings))
    # The holes along the edges of a thing before the glass are not the glass.
    side = 2 * round(_EDGE_HOLES * depth.metres.shape[1]) + 1
    glass = (mask & ~depth.too_near).view(np.uint8)
    return np.asarray(cv2.morphologyEx(glass, cv2.MORPH_OPEN, np.ones((side, side), np.uint8)) > 0)


def _add(mask: Array, seen: Projection, glass: Array) -> None:
    if seen.is_concealed or (region := seen.in_detail(glass)) is None:
        return
    depth, inside = seen.depth_in(region.window), region.inside
    with np.errstate(invalid="ignore"):
        noise = tolerance(depth) + _RELIEF * depth / seen.plane.distance
        on_plane = inside & (seen.view.metres[region.window] < depth + noise)
        low, high = (seen.surface.bounds + np.array([[_BORDER], [-_BORDER]])).tolist()
        middle = (seen.u > low[0]) & (seen.u < high[0]) & (seen.v > low[1]) & (seen.v < high[1])
    # Some sensors measure the glass itself. With the others, such readings are of its frame.
    is_measured = (middle & seen.on_plane).sum() > (middle & seen.behind_or_missing).sum()
    mask[region.window] |= inside if is_measured else inside & ~on_plane
