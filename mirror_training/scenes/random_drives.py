"""A drive through a random building, with a random camera, localiser and detector."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_images
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import CameraMount, Pose, rigid
from mirror_perception.detection.segmenter import Segmentation
from mirror_perception.pipeline import Pipeline
from mirror_training.scenes import finishes, furniture
from mirror_training.scenes.depth_cameras import DepthCamera
from mirror_training.scenes.detectors import Detector, Things
from mirror_training.scenes.drive_bag import ANGLES, LIDAR, LIDAR_RANGE, NOISE
from mirror_training.scenes.floor_plan import stops
from mirror_training.scenes.random_plans import random_plan
from mirror_training.scenes.ray_caster import Mesh, RayCaster
from mirror_training.scenes.render import View, pinhole
from mirror_training.scenes.robot_views import robot_body
from mirror_training.scenes.room import DOOR_HEIGHT
from mirror_training.scenes.scene import look_at, moved, placement, sheet

_SPEED = 0.6
"""Metres a second."""
_TURN_RATE = 60
"""Degrees a second."""
_SIZE = 224, 168


@dataclass(frozen=True, eq=False)
class Moment:
    frame: Frame
    truth: View
    things: Things
    gap_depth: Array
    """(H, W) metres to the doorway or the glass that a pixel looks through."""
    marks: tuple[Array, Array, Array | None]
    """What the detector made of it."""
    scan: tuple[Pose, Array] | None

    def segmentation(self, pipeline: Pipeline) -> Segmentation:
        mask, faint, glass = self.marks
        seen = pipeline.detect(self.frame, mask=mask)
        return replace(seen, faint=lambda: faint, glass=glass)


class RandomDrive:
    def __init__(self, seed: int, *, is_varied: bool) -> None:
        """`is_varied` adds staged mirrors, hand-held cameras and poor poses, to fit on."""
        rng = self._rng = np.random.default_rng([seed, is_varied])
        self.plan, self._route = random_plan(rng, is_staged=is_varied)
        self.detector = Detector.random(rng)
        self.depth_camera = DepthCamera.random(rng)
        self._is_hand_held = is_varied and rng.random() < 0.3
        self.has_lidar = not self._is_hand_held and rng.random() < 0.5
        self._has_mount = not self._is_hand_held and rng.random() < 0.6
        self._height = rng.uniform(1.1, 1.6) if self._is_hand_held else rng.uniform(0.25, 1.2)
        self._pitch = rng.uniform(0.05, 0.35) if self._is_hand_held else rng.uniform(-0.1, 0.15)
        self._noise = np.array(NOISE)
        if is_varied:
            self._noise *= rng.uniform(0, 1.5) * (1 + self._is_hand_held * np.array([1, 3]))
        self._camera = pinhole(*_SIZE, rng.uniform(58, 88))
        body = robot_body(rng, self._height) if rng.random() < 0.8 else []
        if self._is_hand_held:
            body = moved(furniture.person(rng, 1), 0, 0.1)
        scene = self.plan.build(rng)
        self._caster = RayCaster(scene, body)
        self._is_black = rng.random(len(scene.parts)) < is_varied * rng.uniform(-0.05, 0.2)
        gaps = [*self.plan.doorways, *self.plan.glass_walls]
        panes = (
            moved(
                [
                    sheet(
                        finishes.screen(),
                        (g.along, 0, (g.sill + DOOR_HEIGHT) / 2),
                        g.width,
                        DOOR_HEIGHT - g.sill,
                    )
                ],
                *self.plan.walls[g.wall][:3],
            )[0]
            for g in gaps
        )
        self._gaps = Mesh(list(panes))

    def moments(self, rate: float) -> Iterator[Moment]:
        rng = self._rng
        error = np.eye(4)
        for number, (x, y, yaw) in enumerate(
            stops(rng, self._route, _SPEED / rate, _TURN_RATE / rate)
        ):
            base = rigid((0, 0, yaw), (x, y, 0))
            # A localiser corrects the pose once a second.
            if number % max(round(rate), 1) == 0:
                turn = rng.normal(0, self._noise[1], 3) * (
                    self._is_hand_held,
                    self._is_hand_held,
                    1,
                )
                error = rigid(turn, (*rng.normal(0, self._noise[0], 2), 0))
            yield self._moment(base, base @ error, yaw, number / rate)

    def _moment(self, base: Array, believed: Array, yaw: float, stamp: float) -> Moment:
        rng = self._rng
        pitch = self._pitch + self._is_hand_held * 0.15 * np.sin(stamp)
        eye = np.array([0, 0, self._height])
        mount = look_at(eye, eye + np.array([1, 0, -np.tan(pitch)]))
        self._caster.body_pose = placement(base[0, 3], base[1, 3], yaw + np.pi / 2)
        truth = self._caster.view(self._camera, base @ mount)
        color = truth.color + rng.normal(0, 3, truth.color.shape[:2])[..., None]
        is_black = self._is_black[self._caster.parts_seen] & ~truth.mask
        frame = Frame(
            color.clip(0, 255).astype(np.uint8),
            self.depth_camera.measure(rng, truth, is_black),
            self._camera,
            stamp=stamp,
            pose=believed @ mount,
            mount=CameraMount(self._height, pitch) if self._has_mount else None,
        )
        things, gap_depth = self._things(truth)
        scan = (Pose(believed @ LIDAR), self._echoes(base @ LIDAR)) if self.has_lidar else None
        return Moment(frame, truth, things, gap_depth, self.detector.look(rng, things), scan)

    def _things(self, truth: View) -> tuple[Things, Array]:
        x, y = ray_images(self._camera)
        rays = np.dstack([x, y, np.ones_like(x)]).reshape(-1, 3) @ truth.pose[:3, :3].T
        hits = self._gaps.cast(np.broadcast_to(truth.pose[:3, 3], rays.shape), rays)
        depth, numbers = (each.reshape(x.shape) for each in hits[:2])
        gaps = (numbers + 1) * (depth < np.nan_to_num(truth.true_depth, nan=np.inf)) * ~truth.mask
        is_glass = gaps > len(self.plan.doorways)
        return Things(
            truth.mirror_ids, gaps * ~is_glass, gaps * is_glass, self._caster.parts_seen
        ), depth

    def _echoes(self, lidar: Array) -> Array:
        beams = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), np.zeros_like(ANGLES)])
        origins = np.broadcast_to(lidar[:3, 3], beams.shape)
        ranges = self._caster.ranges(origins, beams @ lidar[:3, :3].T)[1]
        ranges += self._rng.normal(0, 0.01, len(ranges))
        heard = np.nan_to_num(ranges, nan=np.inf) < LIDAR_RANGE
        return np.asarray(beams[heard] * ranges[heard, None])
