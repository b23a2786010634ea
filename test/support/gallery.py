"""A long room with mirrors, boxes and a doorway, worked out by formula. x is ahead, z is up."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from mirror_perception import Frame, Pipeline, Pose, Settings, SurfaceMap
from mirror_perception.core.pose import rigid
from mirror_perception.recordings.calibration import write_calibration
from mirror_perception.recordings.images import write_image
from support.hall import RAYS
from support.walls import CAMERA

WALL = 4.0
OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
MIRROR = (WALL, -0.6, 0.6, 0.3, 1.8)
"""x, and its extents in y and z. It faces the way that the robot comes from."""
DOOR = (-0.6, 0.6)
_ROOM = np.array([(-1, -20, 0), (WALL, 20, 2.5)])
_NEXT_ROOM = np.array([(-1, -20, 0), (WALL + 1.5, 20, 2.5)])
_shots = count()


def at(x=1.0, y=0.0, yaw=0.0, z=1.0):
    """A camera's pose; `yaw` is in degrees."""
    return rigid((0, 0, np.radians(yaw)), (x, y, z)) @ OPTICAL


@dataclass(frozen=True)
class Shot:
    color: np.ndarray
    depth: np.ndarray
    mask: np.ndarray
    true: np.ndarray
    """The depth of the first surface, glass included."""
    pose: np.ndarray

    def share_solid(self, result):
        return np.mean(np.abs(result.depth.metres - self.true)[self.mask] < 0.05)

    def is_untouched(self, result):
        return result.depth.raw.tobytes() == self.depth.tobytes()

    def lit(self, level):
        return replace(self, color=np.full_like(self.color, level))

    def covered(self):
        return replace(self.lit(8), depth=0 * self.depth, mask=self.mask & False)


@dataclass(frozen=True)
class Gallery:
    mirrors: tuple = (MIRROR,)
    boxes: tuple = ()
    """Pairs of corners."""
    door: tuple | None = None
    """Its extent in y, in the far wall."""

    def shot(self, pose):
        eye, rays = pose[:3, 3], RAYS @ pose[:3, :3].T + 1e-9
        true = self._reach(eye, rays)
        mask = np.zeros(true.shape, bool)
        for x, y0, y1, z0, z1 in sorted(self.mirrors, reverse=True):
            depth = (x - eye[0]) / rays[..., 0]
            _, y, z = np.moveaxis(eye + rays * depth[..., None], 2, 0)
            # One that stands before the wall has a frame.
            for border in (0.08 * (x < WALL), 0):
                hit = (depth > 0) & (depth < true + 1e-6) & (rays[..., 0] > 0)
                hit &= (y0 - border < y) & (y < y1 + border) & (z0 - border < z) & (z < z1 + border)
                true, mask = np.where(hit, depth, true), np.where(hit, not border, mask)
        points = eye + rays * true[..., None]
        seen = true + mask * self._reach(points - (1e-4, 0, 0), rays * (-1, 1, 1))
        points = eye + rays * seen[..., None]
        texture = np.sin(9 * points + 2 * np.sin(5 * np.roll(points, 1, axis=2))).sum(axis=2)
        noise = np.random.default_rng(next(_shots)).integers(0, 2, (*true.shape, 3))
        color = np.uint8(128 + 30 * texture[..., None] + noise)
        return Shot(color, np.uint16(np.rint(1000 * seen)), mask, true, pose)

    def doorway_mask(self, pose):
        return Gallery(((WALL, *self.door, 0.1, 2.0),)).shot(pose).mask

    def _reach(self, start, rays):
        near, far = (
            np.maximum(*((corner - start) / rays for corner in room)).min(axis=-1)
            for room in (_ROOM, _NEXT_ROOM)
        )
        if self.door:
            x, y, z = np.moveaxis(start + rays * near[..., None], -1, 0)
            through = (x > WALL - 1e-6) & (self.door[0] < y) & (y < self.door[1]) & (z < 2.0)
            near = np.where(through | (start[..., 0] > WALL), far, near)
        for box in self.boxes:
            ends = [(np.array(corner) - start) / rays for corner in box]
            enters, leaves = np.minimum(*ends).max(axis=-1), np.maximum(*ends).min(axis=-1)
            near = np.where((enters > 0) & (enters < leaves), np.minimum(near, enters), near)
        return near


def view_of(shot):
    pipeline = Pipeline(Settings("none", "none"), SurfaceMap())
    return pipeline.locate(Frame(shot.color, shot.depth, CAMERA, pose=Pose(shot.pose)))


class Robot:
    """Segments every frame, at 10 Hz. Unless it is told otherwise, its network is right."""

    def __init__(self, surface_map=None, has_tf=True):
        self.map, self.has_tf = surface_map or SurfaceMap(), has_tf
        self.pipeline = Pipeline(Settings("none", "none"), self.map)

    def frame(self, shot, pose=None):
        pose = pose or (Pose(shot.pose) if self.has_tf else None)
        return Frame(shot.color, shot.depth, CAMERA, pose=pose)

    def see(self, shot, mask=None, pose=None, times=1):
        """`mask` may be False, for a network that finds nothing."""
        mask = shot.mask if mask is None else np.broadcast_to(mask, shot.mask.shape)
        return [self.pipeline.process(self.frame(shot, pose), mask=mask) for _ in range(times)][-1]

    def states(self):
        return [mirror.state.value for mirror in self.map.mirrors()]


def write_folder(path, shots):
    for number, shot in enumerate(shots):
        truth = np.uint16(np.rint(1000 * shot.true) * shot.mask)
        layers = {"image": shot.color, "depth": shot.depth, "mask": shot.mask, "truth": truth}
        for layer, pixels in layers.items():
            write_image(path / layer / f"{number}.png", pixels)
    write_calibration(path / "camera.yaml", CAMERA)
    np.savetxt(path / "poses.txt", [shot.pose[:3].ravel() for shot in shots], "%.6f")
    return path
