"""Fits a turned camera's frame upright, so that its mirrors do not depend on how it is mounted.

The fit samples pixels on a grid and walks around outlines, and a close call can go either way when
those start from another corner.
"""

from dataclasses import replace

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, turned_image
from mirror_perception.core.mirror import Rejection, Sighting
from mirror_perception.core.pose import CameraMount, rigid
from mirror_perception.core.regions import Region
from mirror_perception.fitting.locate import Detections, locate


def locate_upright(
    mask: Array,
    metres: Array,
    camera: Camera,
    mount: CameraMount | None = None,
    probability: Array | None = None,
) -> Detections:
    """As `locate`, with results in the camera's own frame and pixels."""
    if mount is None or not mount.quarter_turns:
        return locate(mask, metres, camera, mount, probability)
    turns = mount.quarter_turns
    upright = camera.turned(-turns)
    found = locate(
        turned_image(mask, -turns),
        turned_image(metres, -turns),
        upright,
        replace(mount, roll=mount.roll - turns * np.pi / 2),
        None if probability is None else turned_image(probability, -turns),
    )
    return Detections(
        [_sighting(each, upright, turns) for each in found.sightings],
        [_rejection(each, upright, turns) for each in found.rejections],
    )


def _region(region: Region, camera: Camera, turns: int) -> Region:
    rows, columns = region.window
    for _ in range(turns):
        start, stop, _ = columns.indices(camera.width)
        rows, columns = slice(camera.width - stop, camera.width - start), rows
        camera = camera.turned(1)
    return Region((rows, columns), turned_image(region.inside, turns))


def _sighting(sighting: Sighting, camera: Camera, turns: int) -> Sighting:
    motion = rigid((0, 0, -turns * np.pi / 2))
    rotation = motion[:3, :3]
    mirror = sighting.mirror
    plane = mirror.plane and mirror.plane.moved(motion)
    return replace(
        sighting,
        mirror=replace(mirror, plane=plane, outline=mirror.outline @ rotation.T),
        region=_region(sighting.region, camera, turns),
        limit=None if sighting.limit is None else turned_image(sighting.limit, turns),
        support=sighting.support @ rotation.T,
        best_guess=sighting.best_guess and sighting.best_guess.moved(motion),
        detected=sighting.detected and _region(sighting.detected, camera, turns),
    )


def _rejection(rejection: Rejection, camera: Camera, turns: int) -> Rejection:
    return replace(rejection, region=_region(rejection.region, camera, turns))
