"""`sensor_msgs/CameraInfo` to and from cameras."""

from copy import deepcopy

import numpy as np
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from mirror_perception.geometry.camera import Camera


def camera_from(info: CameraInfo) -> Camera:
    """The camera of the images as they are published, after any cropping and binning."""
    roi, bin_x, bin_y = info.roi, max(info.binning_x, 1), max(info.binning_y, 1)
    fx, _, cx, _, fy, cy = (float(value) for value in info.k[:6])
    return Camera(
        width=(roi.width or info.width) // bin_x,
        height=(roi.height or info.height) // bin_y,
        fx=fx / bin_x,
        fy=fy / bin_y,
        cx=(cx - roi.x_offset + 0.5) / bin_x - 0.5,
        cy=(cy - roi.y_offset + 0.5) / bin_y - 0.5,
        distortion=tuple(info.d),
        distortion_model=info.distortion_model or "plumb_bob",
    )


def info_message(header: Header, camera: Camera, source: CameraInfo | None = None) -> CameraInfo:
    """`source` is passed on whole, with its rectification, if it already describes `camera`."""
    if source is not None and camera_from(source) == camera:
        info = deepcopy(source)
        info.header = header
        return info
    return CameraInfo(
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model=camera.distortion_model,
        d=list(camera.distortion) or [0.0] * 5,
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([camera.matrix, np.zeros(3)]).ravel(),
    )
