"""Exact box rooms, seen from any mount. x is ahead, y left and z up."""

from dataclasses import dataclass, replace

import numpy as np

from mirror_perception import Camera, Frame, Pipeline, Settings, SurfaceMap
from mirror_perception.core.camera import ray_images
from mirror_perception.core.pose import CameraMount, rigid
from mirror_perception.core.settings import CameraSettings
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.messages.capture import Label
from mirror_perception.messages.outputs import Outputs
from mirror_perception.recordings.bags.types import deserialize, serialize

CAMERA = Camera(320, 240, 265, 265, 159.5, 119.5)
AHEAD = 180
HEADER = deserialize("std_msgs/msg/Header", serialize("std_msgs/msg/Header", {"frame_id": "c"}))


def pose_of(mount, x=0.0, yaw=0.0):
    matrix = rigid((0, 0, yaw), (x, 0, mount.height))
    matrix[:3, :3] = matrix[:3, :3] @ mount.rotation
    return matrix


@dataclass
class Room:
    wall: float = 4.0
    boxes: tuple = ()
    """Each is its two corners."""
    half_width: float = 4.0

    def view(self, pose, camera=CAMERA):
        """Depth, colour, and the number of the box at each pixel, or -1."""
        x, y = ray_images(camera)
        rays, at = np.dstack([x, y, np.ones_like(x)]) @ pose[:3, :3].T + 1e-12, pose[:3, 3]
        corners = np.array([(-3, -self.half_width, 0), (self.wall, self.half_width, 2.5)])
        depth = np.maximum(*((corner - at) / rays for corner in corners)).min(axis=2)
        shown = np.full(depth.shape, -1)
        for number, box in enumerate(self.boxes):
            ends = [(np.array(corner) - at) / rays for corner in box]
            near, far = np.minimum(*ends).max(axis=2), np.maximum(*ends).min(axis=2)
            hit = (near > 0) & (near < far) & (near < depth)
            depth[hit], shown[hit] = near[hit], number
        cells = np.floor((at + rays * depth[..., None]) * 4 + 0.01) @ (7, 13, 29)
        return np.float32(depth), np.dstack(3 * [100 + cells % 11 * 12]).astype(np.uint8), shown


class Robot:
    """Frames through the pipeline and the outputs, with a model that finds no mirror."""

    name = "/node"

    def __init__(self, mount, *, has_tf=True, stated=None, **settings):
        self.mount, self.has_tf = mount, has_tf
        self.stated = mount if has_tf else stated or CameraMount(None)
        segmenter = Segmenter(Settings(mirror_model="none", material_model="none"))
        self.pipeline = Pipeline(surface_map=SurfaceMap(), segmenter=segmenter)
        self.outputs = Outputs(self, CameraSettings(**settings), self.pipeline.map)
        self.stamp, self.sent = 0.0, {}

    def wants(self, topic):
        return topic in ("scan", "points")

    def send(self, topic, fields):
        self.sent[topic] = fields

    def send_transform(self, fields, *, is_static):
        pass

    def see(self, room, x=0.0, yaw=0.0, spoil=lambda depth, shown: depth, camera=CAMERA):
        """The scan's ranges, or None if there is none."""
        pose, self.sent = pose_of(self.mount, x, yaw), {}
        depth, color, shown = room.view(pose, camera)
        self.stamp += 0.1
        frame = Frame(color, spoil(depth, shown), camera, stamp=self.stamp, mount=self.stated)
        frame = replace(frame, pose=pose if self.has_tf else None)
        self.result = self.pipeline.process(frame, mask=np.zeros(depth.shape, bool))
        self.outputs.publish(Label(HEADER, None), frame, self.result)
        return self.sent["scan"]["ranges"] if "scan" in self.sent else None

    @property
    def cloud(self):
        """In the level frame."""
        points = self.sent["points"]["data"].view("<f4").reshape(-1, 4)[:, :3]
        return points @ self.result.mount.rotation.T
