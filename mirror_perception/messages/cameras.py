"""`sensor_msgs/CameraInfo` to and from cameras."""

import numpy as np

from mirror_perception.core.camera import Camera, Size, same_aspect
from mirror_perception.messages import Fields, Message

_FIELDS = "width height distortion_model d k r p binning_x binning_y roi"
_MOST_SIZES = 8


class Infos:
    """One topic's valid infos: the latest for each of its last few sizes.

    Infos and images travel apart, so around a change of size an image can meet the wrong one.
    """

    def __init__(self, *messages: Message) -> None:
        self._kept: list[tuple[Message, Camera]] = []
        for message in messages:
            self.add(message)

    def __bool__(self) -> bool:
        return bool(self._kept)

    def add(self, info: Message) -> None:
        """Raises if it is not valid. Another thread may be reading."""
        camera = camera_from(info)
        others = [kept for kept in self._kept if kept[1].size != camera.size]
        self._kept = [(info, camera), *others][:_MOST_SIZES]

    def fitting(self, size: Size, rectified: bool = False) -> tuple[Message, Camera] | None:
        """The latest that is for an image of this aspect, and its camera at this size."""
        fits = (kept for kept in self._kept if same_aspect(kept[1].size, size))
        for info, camera in fits:
            return info, (camera_from(info, rectified=True) if rectified else camera).scaled_to(
                size
            )
        return None

    def __str__(self) -> str:
        return "{}x{}".format(*self._kept[0][1].size)


def camera_from(info: Message, *, rectified: bool = False) -> Camera:
    """The camera of the images as they are published, after any cropping and binning.
    Rectified images share the raw ones' info, in which P describes them, and not K and D."""
    roi, bin_x, bin_y = info.roi, max(info.binning_x, 1), max(info.binning_y, 1)
    matrix = np.reshape(info.p, (3, 4))[:, :3].ravel() if rectified and info.p[0] else info.k
    fx, _, cx, _, fy, cy = (float(value) for value in matrix[:6])
    camera = Camera(
        width=(roi.width or info.width) // bin_x,
        height=(roi.height or info.height) // bin_y,
        fx=fx / bin_x,
        fy=fy / bin_y,
        cx=(cx - roi.x_offset + 0.5) / bin_x - 0.5,
        cy=(cy - roi.y_offset + 0.5) / bin_y - 0.5,
        distortion=() if rectified and any(info.d) else tuple(map(float, info.d)),
        distortion_model=info.distortion_model or "plumb_bob",
    )
    return camera.checked()


def info_fields(header: Message | Fields, camera: Camera, source: Message | None = None) -> Fields:
    """`source` is passed on whole, with its rectification, if it already describes `camera`."""
    if source is not None and camera_from(source) == camera:
        return {"header": header, **{name: getattr(source, name) for name in _FIELDS.split()}}
    return {
        "header": header,
        "width": camera.width,
        "height": camera.height,
        "distortion_model": camera.distortion_model,
        "d": np.array(camera.distortion or [0.0] * 5),
        "k": camera.matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": np.column_stack([camera.matrix, np.zeros(3)]).ravel(),
    }
