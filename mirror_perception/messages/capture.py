"""A pair of images with the camera info of that moment, and the frame that they make."""

from dataclasses import dataclass, field, replace

from mirror_perception.core.camera import same_aspect, size_of
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import CameraInfoError, InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import CameraMount
from mirror_perception.core.registration import color_seen_by
from mirror_perception.core.settings import CameraSettings
from mirror_perception.core.topics import HOW_TO_REGISTER
from mirror_perception.messages import Message, frame_of
from mirror_perception.messages.cameras import Infos
from mirror_perception.messages.images import color_from, depth_from
from mirror_perception.motion.tf_poses import Placement

_USE_REGISTERED = f"the depth that the driver registers to colour ({HOW_TO_REGISTER})"


@dataclass(frozen=True)
class Label:
    """What a frame's outputs take from its inputs."""

    header: Message
    """The depth image's."""
    info: Message | None
    """The one that gave the intrinsics."""
    is_jointed: bool = False
    """Whether the camera's mount can change from one frame to the next."""
    is_body_frame: bool = False
    """Whether the header's frame is not an optical one."""
    is_scan_frame_taken: bool = False


@dataclass(frozen=True)
class Capture:
    """At least one of the infos is not empty."""

    color: Message
    depth: Message
    color_infos: Infos
    depth_infos: Infos
    arrival: float = 0.0
    """Of the depth image, on the monotonic clock."""
    stamp: float | None = None
    placement: Placement = field(default_factory=Placement)
    rectified: tuple[bool, bool] = False, False
    """Of the colour and of the depth."""
    is_scan_frame_taken: bool = False

    def mount(self, settings: CameraSettings) -> CameraMount:
        """What the settings state, or else TF. Its height is None if neither does."""
        stated = settings.stated_mount
        from_tf = self.placement.mount
        is_turned = bool(stated.pitch or stated.roll)
        if from_tf is None or stated.height or (is_turned and from_tf.height is None):
            # TF knows the tilt even where its base frame is not on the floor.
            return (
                stated if is_turned or from_tf is None else replace(from_tf, height=stated.height)
            )
        return from_tf

    def label(self, settings: CameraSettings, info: Message | None = None) -> Label:
        is_turned = bool(settings.camera_height and (settings.camera_pitch or settings.camera_roll))
        is_jointed = self.placement.is_jointed and not is_turned
        frames = self.placement.is_body_frame, self.is_scan_frame_taken
        return Label(self.depth.header, info, is_jointed, *frames)

    def frame(self, settings: CameraSettings) -> tuple[Label, Frame]:
        frames = frame_of(self.color), frame_of(self.depth)
        if all(frames) and frames[0] != frames[1] and not settings.assume_registered:
            raise InputError(
                f"depth is in frame {frames[1]!r} but colour is in {frames[0]!r}. Use "
                f"{_USE_REGISTERED}, or set assume_registered:=true if it already is"
            )
        color, raw = color_from(self.color), depth_from(self.depth)
        sizes = size_of(color), size_of(raw)
        for_color, for_depth = (
            self.color_infos.fitting(sizes[0], self.rectified[0]),
            self.depth_infos.fitting(sizes[1], self.rectified[1]),
        )
        # Depth without an info of its own is registered to the colour, or to its rectified form.
        if for_depth is None and same_aspect(*sizes):
            for_depth = self.color_infos.fitting(sizes[1], any(self.rectified))
        if for_color and for_depth:
            color = color_seen_by(for_depth[1], color, for_color[1])
        elif not same_aspect(*sizes):
            raise InputError(
                "colour is {}x{} but depth is {}x{}: ".format(*sizes[0], *sizes[1])
                + f"publish a camera info that fits each, or use {_USE_REGISTERED}"
            )
        if for_depth is None:
            raise CameraInfoError(
                f"the camera info is for {self.depth_infos or self.color_infos} but the image is "
                + "{}x{}, which has another aspect ratio".format(*sizes[1])
            )
        info, camera = for_depth
        return self.label(settings, info), Frame(
            color,
            Depth(raw, settings.depth_scale),
            camera,
            stamp=self.stamp,
            frame_id=frames[1],
            pose=self.placement.pose,
            mount=self.mount(settings),
        )
