"""Bags of a drive past a mirror and a doorway. The depth alone shows which is which."""

from dataclasses import replace
from functools import cache

import numpy as np

from mirror_perception import SurfaceMap
from mirror_perception.core.pose import rigid
from mirror_perception.messages import CAMERA_INFO, IMAGE, LASER_SCAN
from mirror_perception.messages.cameras import info_fields
from mirror_perception.messages.images import image_fields
from mirror_perception.messages.transforms import STATIC_TRANSFORMS, TRANSFORMS
from mirror_perception.tools.main import main
from support.bags import write_bag
from support.gallery import WALL, Gallery, at
from support.lidar import ANGLES, MOUNT, scan_fields
from support.messages import header, transform_fields
from support.walls import CAMERA

GLASS, DOOR = (-0.6, 0.6), (1.4, 2.3)
_PARTITION, _STOOL = ((-0.4, -6, 0), (0.0, 6, 2.5)), ((3.3, -0.1, 0), (3.5, 0.1, 0.7))
ROOM = Gallery(((WALL, *GLASS, 0.2, 1.8),), (_PARTITION, _STOOL), DOOR)
BARE = replace(ROOM, boxes=(_PARTITION,))
"""From the front, nothing bears its mirror out."""
SLIDE = [(1.2, y, 0) for y in np.arange(-1.4, 2.2, 0.12)]
TURN = [(1.2, 1.0, yaw) for yaw in range(0, 361, 20)]
ORIGIN, ON_BASE = rigid((0, 0, 0.4), (1.0, -0.5, 0)), at(0, 0)


@cache
def shot(stop, room=ROOM):
    return room.shot(at(*stop))


def lidar_ranges(base):
    eye = (base @ MOUNT)[:3, 3]
    rays = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), 0 * ANGLES]) @ base[:3, :3].T + 1e-9
    true = ROOM._reach(eye, rays)
    x, y, z = (eye + rays * true[:, None]).T
    is_glass = (abs(x - WALL) < 1e-6) & (abs(y) < GLASS[1])
    return true + is_glass * ROOM._reach(np.column_stack([x - 1e-4, y, z]), rays * (-1, 1, 1))


def drive_records(
    stops=(*SLIDE, *TURN), tree="map", prefix="/cam", frame="optical", lidar=True, room=ROOM
):
    """`tree` is the highest frame of TF: map, odom, or None for no TF."""
    if tree:
        mounts = ("base_link", frame, ON_BASE), ("base_link", "laser", MOUNT)
        yield *STATIC_TRANSFORMS, 100, transform_fields(100, *mounts)
    for number, stop in enumerate(stops):
        now, base = 100 + number / 4, at(*stop) @ np.linalg.inv(ON_BASE)
        links = ("map", "odom", ORIGIN), ("odom", "base_link", np.linalg.inv(ORIGIN) @ base)
        if tree:
            yield *TRANSFORMS, now, transform_fields(now, *links[tree == "odom" :])
        head = header(now, frame)
        yield f"{prefix}/color/camera_info", CAMERA_INFO, now, info_fields(head, CAMERA)
        yield f"{prefix}/color/image", IMAGE, now, image_fields(head, shot(stop, room).color)
        yield f"{prefix}/depth/image", IMAGE, now, image_fields(head, shot(stop, room).depth)
        if lidar:
            yield "/scan", LASER_SCAN, now, scan_fields(lidar_ranges(base), now)


def drive_bag(path, *stops, **options):
    return write_bag(path, drive_records(*stops, **options))


def command(*words):
    return main(list(map(str, words)))


def survey(out, *words):
    return command("survey", *words, "--out", out, "--mirror-model", "none")


def spans(path):
    """The kind of each surface of a map file, and its extents in x and y."""
    surfaces = SurfaceMap.load(path).mirrors()
    extents = (np.ravel([m.outline.min(0)[:2], m.outline.max(0)[:2]], "F") for m in surfaces)
    return [
        (m.kind.value, *extent.round(6).tolist())
        for m, extent in zip(surfaces, extents, strict=True)
    ]
