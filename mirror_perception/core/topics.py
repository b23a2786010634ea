"""Where cameras publish. The launch file imports this, so it needs no libraries."""

import posixpath
import re
from dataclasses import dataclass, replace

TRANSPORTS = {"rgb": ("compressed",), "depth": ("compressedDepth", "compressed")}
"""The suffixes under which image_transport offers each stream, best first."""
OPTICAL_FRAME = "camera_color_optical_frame"
"""Of the frames that we play ourselves."""
HOW_TO_REGISTER = "RealSense: align_depth.enable:=true; Orbbec: depth_registration:=true"


@dataclass(frozen=True)
class Topics:
    """An empty name is one that has not been chosen."""

    rgb: str = ""
    depth: str = ""
    rgb_info: str = ""
    depth_info: str = ""

    def over(self, other: "Topics") -> "Topics":
        """These names, and the other's where these are empty."""
        return replace(other, **{key: name for key, name in vars(self).items() if name})


CAMERAS = {
    "realsense": Topics(
        "/camera/camera/color/image_raw", "/camera/camera/aligned_depth_to_color/image_raw"
    ),
    "orbbec": Topics("/camera/color/image_raw", "/camera/depth/image_raw"),
    "zed": Topics("/zed/zed_node/rgb/color/rect/image", "/zed/zed_node/depth/depth_registered"),
    "oak": Topics("/oak/rgb/image_raw", "/oak/stereo/image_raw"),
    "azure_kinect": Topics("/rgb/image_raw", "/depth_to_rgb/image_raw"),
}
_OLDER_NAMES = {"/rgb/color/rect/image": "/rgb/image_rect_color"}
"""Those of the ZED wrapper before 5.1."""


def names_of(image: str) -> list[str]:
    """An image topic, and what an older driver calls it."""
    older = (
        image.removesuffix(new) + old for new, old in _OLDER_NAMES.items() if image.endswith(new)
    )
    return [image, *older]


def is_rectified(image: str) -> bool:
    """By the convention of image_proc, which the drivers follow."""
    return bool(
        {"rect", "rectified"} & {*re.split("[/_]", "/".join(base_of(image).split("/")[-2:]))}
    )


def base_of(image: str) -> str:
    """An image topic without its transport's suffix."""
    base, suffix = posixpath.split(image)
    return base if base.strip("/") and suffix in TRANSPORTS["depth"] else image


def info_beside(image: str) -> str:
    return posixpath.join(posixpath.dirname(base_of(image)), "camera_info")


def level_frame(node: str) -> str:
    """The default frame of the scan, from the node's full name."""
    return f"{node.strip('/')}_level"


def optical_frame(node: str) -> str:
    """For images whose own frame is not an optical one."""
    return f"{node.strip('/')}_optical"
