"""Intrinsics of a camera, and the ray through each pixel."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.limits import check_size

Size = tuple[int, int]
"""Width and height in pixels."""

_COEFFICIENT_COUNTS = {
    "plumb_bob": (4, 5, 8, 12, 14),
    "rational_polynomial": (4, 5, 8, 12, 14),
    "equidistant": (4,),
}
_FOCAL_LENGTHS = (0.05, 1000.0)
"""In image sizes: from a view of 170 degrees to one of 0.06."""


def size_of(image: Array) -> Size:
    return image.shape[1], image.shape[0]


def same_aspect(first: Size, second: Size) -> bool:
    """Whether one size is a scaled copy of the other, allowing for rounding."""
    return math.isclose(first[0] * second[1], first[1] * second[0], rel_tol=0.01)


@dataclass(frozen=True)
class Camera:
    """A pinhole camera with lens distortion. The optical frame has x right, y down, z ahead."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    distortion_model: str = "plumb_bob"

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (self.fx, self.fy, self.cx, self.cy, *self.distortion))):
            raise InputError("the calibration holds a number that is not finite")
        if min(self.width, self.height, self.fx, self.fy) <= 0:
            raise InputError(
                f"the camera is not calibrated: size {self.width}x{self.height}, "
                f"focal lengths {self.fx:g} and {self.fy:g}"
            )
        if self.distortion_model == "equidistant" and len(self.distortion) == 8:
            # Orbbec's driver orders them as for the rational model: k1, k2, p1, p2, k3 to k6.
            vars(self)["distortion"] = self.distortion[:2] + self.distortion[4:6]
        counts = _COEFFICIENT_COUNTS.get(self.distortion_model, ())
        if any(self.distortion) and len(self.distortion) not in counts:
            raise InputError(
                f"distortion model {self.distortion_model!r} with {len(self.distortion)} "
                f"coefficients is not supported; known models: {', '.join(_COEFFICIENT_COUNTS)}"
            )

    def checked(self) -> "Camera":
        """Itself, if a real lens could have these numbers. Placeholders are common."""
        check_size("the calibration's image", *self.size)
        for size, focal, centre in (self.width, self.fx, self.cx), (self.height, self.fy, self.cy):
            is_lens = _FOCAL_LENGTHS[0] <= focal / size <= _FOCAL_LENGTHS[1]
            if not is_lens or abs(centre - size / 2) > 10 * focal:
                raise InputError(
                    f"the camera is not calibrated: a focal length of {focal:g} and a centre at "
                    f"{centre:g} cannot be those of {size} pixels"
                )
        return self

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], np.float64)

    def scaled_to(self, size: Size) -> "Camera":
        """The same view at another resolution."""
        if size == self.size:
            return self
        if not same_aspect(size, self.size):
            raise InputError(
                f"the calibration is for {self.width}x{self.height} but the image is "
                f"{size[0]}x{size[1]}, which has another aspect ratio"
            )
        return self.resized(size)

    def resized(self, size: Size) -> "Camera":
        """The camera of the image after it is resized, which may stretch it."""
        sx, sy = size[0] / self.width, size[1] / self.height
        return replace(
            self,
            width=size[0],
            height=size[1],
            fx=self.fx * sx,
            fy=self.fy * sy,
            cx=(self.cx + 0.5) * sx - 0.5,
            cy=(self.cy + 0.5) * sy - 0.5,
        )

    def turned(self, times: int) -> "Camera":
        """That of the image after `np.rot90`."""
        if not times % 4:
            return self
        distortion = list(self.distortion)
        if self.distortion_model != "equidistant" and len(distortion) >= 4:
            # The two tangential terms turn with the image.
            distortion[2:4] = -distortion[3], distortion[2]
        turned = replace(
            self,
            width=self.height,
            height=self.width,
            fx=self.fy,
            fy=self.fx,
            cx=self.cy,
            cy=self.width - 1 - self.cx,
            distortion=tuple(distortion),
        )
        return turned.turned(times - 1)

    def rays(self, rows: Array, columns: Array) -> Array:
        """(N, 3) rays with z = 1 through N pixels, so that a ray times its depth is a point."""
        rays = np.ones((len(rows), 3))
        if len(rows) and any(self.distortion):
            pixels = np.stack([columns, rows], axis=1).astype(np.float64)[:, None]
            lens = cv2.fisheye if self.distortion_model == "equidistant" else cv2
            undistorted = lens.undistortPoints(pixels, self.matrix, np.array(self.distortion))
            rays[:, :2] = undistorted.reshape(-1, 2)
        else:
            rays[:, 0] = (columns - self.cx) / self.fx
            rays[:, 1] = (rows - self.cy) / self.fy
        return rays

    def project(self, points: Array) -> tuple[Array, Array]:
        """Rows and columns, not rounded, of (..., 3) points that lie ahead of the camera."""
        x, y = points[..., 0] / points[..., 2], points[..., 1] / points[..., 2]
        if not x.size or not any(self.distortion):
            return self.fy * y + self.cy, self.fx * x + self.cx
        rays = np.stack([x, y, np.ones_like(x)], axis=-1).reshape(-1, 1, 3).astype(np.float64)
        lens, still = cv2.fisheye if self.distortion_model == "equidistant" else cv2, np.zeros(3)
        pixels = lens.projectPoints(rays, still, still, self.matrix, np.array(self.distortion))[0]
        return pixels[:, 0, 1].reshape(x.shape), pixels[:, 0, 0].reshape(x.shape)

    def pixel_maps(self, homography: Array, size: Size) -> tuple[Array, Array]:
        """Columns and rows for `cv2.remap`: where this camera sees each cell of a grid of `size`,
        whose (column, row, 1) the 3x3 `homography` takes to a point."""
        distorted = any(self.distortion)
        lens = cv2.fisheye if distorted and self.distortion_model == "equidistant" else cv2
        coefficients = np.array(self.distortion) if distorted else np.zeros(4)
        return lens.initUndistortRectifyMap(
            self.matrix, coefficients, np.linalg.inv(homography), np.eye(3), size, cv2.CV_32FC1
        )


@lru_cache(maxsize=8)
def ray_images(camera: Camera) -> tuple[Array, Array]:
    """x and y of every pixel's ray, as two (H, W) float32 images. They are shared: do not write."""
    rays = camera.rays(*np.indices((camera.height, camera.width)).reshape(2, -1))
    x, y = rays.T[:2].astype(np.float32, order="C").reshape(2, camera.height, camera.width)
    return x, y


def ray_limits(camera: Camera) -> tuple[float, float]:
    """The largest x and y of a ray worth projecting. A lens model can fold rays from far outside
    its view back into the image."""
    wide, high = (np.abs(rays[[0, -1]][:, [0, -1]]).max() * 1.1 for rays in ray_images(camera))
    return float(wide), float(high)


def turned_image(image: Array, times: int) -> Array:
    """The picture that goes with `Camera.turned`. It is contiguous, as OpenCV needs."""
    return np.ascontiguousarray(np.rot90(image, times))
