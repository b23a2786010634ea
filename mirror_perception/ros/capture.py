"""A pair of images with the camera info of that moment, and the frame that they make."""

from dataclasses import dataclass

import numpy as np
from sensor_msgs.msg import CameraInfo, Image

from mirror_perception.errors import InputError
from mirror_perception.frame import Frame
from mirror_perception.geometry.camera import Camera, size_of
from mirror_perception.geometry.depth import Depth
from mirror_perception.ros.cameras import camera_from
from mirror_perception.ros.images import color_from, depth_from
from mirror_perception.settings import NodeSettings

_HOW_TO_REGISTER = (
    "Use the depth that the driver registers to colour (RealSense: align_depth.enable:=true; "
    "Orbbec: depth_registration:=true), or set assume_registered:=true if it already is"
)


@dataclass(frozen=True)
class Capture:
    color: Image
    depth: Image
    color_info: CameraInfo | None
    depth_info: CameraInfo | None
    arrival: float
    """Of the depth image, on the monotonic clock."""

    def frame(self, settings: NodeSettings) -> tuple[Frame, CameraInfo]:
        """The frame, and the info that gave its intrinsics."""
        color, raw = color_from(self.color), depth_from(self.depth)
        infos = [info for info in (self.depth_info, self.color_info) if info is not None]
        cameras = [camera_from(info) for info in infos]
        if not settings.assume_registered:
            self._check_registration(cameras)
        camera = cameras[0].scaled_to(size_of(raw))
        return Frame(color, Depth(raw, settings.depth_scale), camera), infos[0]

    def _check_registration(self, cameras: list[Camera]) -> None:
        ids = [image.header.frame_id.lstrip("/") for image in (self.color, self.depth)]
        if all(ids) and ids[0] != ids[1]:
            raise InputError(
                f"depth is in frame {ids[1]!r} but colour is in {ids[0]!r}. {_HOW_TO_REGISTER}"
            )
        views = [np.array([c.fx, c.cx, c.fy, c.cy]) / np.repeat(c.size, 2) for c in cameras]
        if not np.allclose(views[0], views[-1], atol=0.02):
            raise InputError(
                f"the camera infos give colour and depth different views. {_HOW_TO_REGISTER}"
            )
