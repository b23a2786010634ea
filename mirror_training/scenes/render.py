"""Path-traces a scene with Mitsuba 3, and follows each pixel's ray through the mirrors."""

from dataclasses import dataclass
from typing import Any

import mitsuba as mi
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.materials import INDEX_OF, MIRROR, UNKNOWN
from mirror_perception.core.plane import Plane
from mirror_training.scenes.denoise import denoise
from mirror_training.scenes.scene import Part, Scene

# The vectorised variants are faster, but need an LLVM library or a GPU that may not be there.
mi.set_variant("scalar_rgb")

_MOST_REFLECTIONS = 4
_NOTHING_SEEN = (0.5, 0.5, 0.5, 0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class View:
    """A picture and the exact answers for it. Depths are (H, W) metres, NaN for no surface."""

    camera: Camera
    pose: Array
    """4x4 camera-to-world."""
    color: Array
    """(H, W, 3) uint8 RGB."""
    true_depth: Array
    """To the first surface, which may be a mirror's glass."""
    apparent_depth: Array
    """To where things appear to be: what a perfect sensor measures through the mirrors."""
    materials: Array
    """(H, W) uint8 material indices."""
    mirror_ids: Array
    """(H, W) uint8: 0 off the mirrors, else a key of `planes`."""
    planes: dict[int, Plane]
    """The visible mirrors, in the optical frame."""

    @property
    def mask(self) -> Array:
        return self.mirror_ids > 0


def pinhole(width: int, height: int, field_of_view: float) -> Camera:
    """A camera that `Renderer` can draw, from its horizontal field of view in degrees."""
    focal = float(width / 2 / np.tan(np.radians(field_of_view) / 2))
    return Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


class Renderer:
    """Holds one loaded scene, to draw any number of views of it."""

    def __init__(self, scene: Scene) -> None:
        parts = {f"part{number}": part for number, part in enumerate(scene.parts)}
        lights = {
            f"light{number}": {
                "type": "point",
                "position": light.position.tolist(),
                "intensity": _spectrum(light.intensity),
            }
            for number, light in enumerate(scene.lights)
        }
        shapes = {name: _shape(part) for name, part in parts.items()}
        # Optimising would merge shapes, and their names are what tells the parts apart.
        self._scene = mi.load_dict(
            {"type": "scene", **shapes, **lights}, parallel=False, optimize=False
        )
        self._mirrors = dict(enumerate(scene.mirrors, start=1))
        ids = {part: number for number, part in self._mirrors.items()}
        self._labels_of = {
            name: (INDEX_OF[part.finish.material], ids.get(part, 0)) for name, part in parts.items()
        }

    def view(self, camera: Camera, pose: Array, samples: int = 4, seed: int = 0) -> View:
        """`camera` comes from `pinhole`. `samples` a pixel and `seed` affect only the noise."""
        rows, columns = np.indices((camera.height, camera.width)).reshape(2, -1)
        origin = mi.Point3f(pose[:3, 3].tolist())
        # Rays are not normalised, so that lengths along them are depths.
        directions = (camera.rays(rows, columns) @ pose[:3, :3].T).tolist()
        traced = np.array([self._trace(mi.Ray3f(origin, ray)) for ray in directions], np.float32)
        layers = traced.reshape(camera.height, camera.width, -1)
        true_depth, apparent_depth = layers[..., 0], layers[..., 1]
        materials, mirror_ids = layers[..., 2].astype(np.uint8), layers[..., 3].astype(np.uint8)

        visible = np.unique(mirror_ids[mirror_ids > 0]).tolist()
        planes = {number: plane_of(self._mirrors[number], pose) for number in visible}
        sensor = _sensor(camera, pose, samples)
        paths = mi.load_dict({"type": "path", "max_depth": 5, "rr_depth": 4})
        radiance = np.array(mi.render(self._scene, sensor=sensor, integrator=paths, seed=seed))[
            ..., :3
        ]
        color = _expose(denoise(radiance, layers[..., 4:7], layers[..., 7:], apparent_depth))
        return View(camera, pose, color, true_depth, apparent_depth, materials, mirror_ids, planes)

    def ranges(self, origins: Array, directions: Array) -> Array:
        """(2, N) metres along unit rays: to the first surface, and as a lidar would report them."""
        rays = map(mi.Ray3f, origins.tolist(), directions.tolist())
        return np.array([self._trace(ray)[:2] for ray in rays]).T

    def _trace(self, ray: Any) -> tuple[float, ...]:
        """True and apparent depth, material, mirror id, then the albedo and normal that are seen.

        Mitsuba's own `aov` integrator stops at mirrors, and its cost grows with the part count.
        """
        hit = self._scene.ray_intersect(ray)
        if not hit.is_valid():
            return (np.nan, np.nan, UNKNOWN, 0, *_NOTHING_SEEN)
        first = length = hit.t
        labels = seen = self._labels_of[hit.shape.id()]
        for _ in range(_MOST_REFLECTIONS):
            if seen[0] != MIRROR:
                albedo, normal = hit.bsdf().eval_diffuse_reflectance(hit), hit.n
                return (first, length, *labels, *albedo, *normal)
            ray = hit.spawn_ray(mi.reflect(-ray.d, hit.n))
            hit = self._scene.ray_intersect(ray)
            if not hit.is_valid():
                break
            length += hit.t
            seen = self._labels_of[hit.shape.id()]
        return (first, np.nan, *labels, *_NOTHING_SEEN)


def _expose(radiance: Array) -> Array:
    """Automatic exposure with a soft shoulder, as in a camera."""
    exposed = 1 - np.exp(-0.36 * radiance / max(np.median(radiance), 1e-4))
    return np.asarray(255 * np.clip(exposed, 0, 1) ** (1 / 2.0), np.uint8)


def plane_of(mirror: Part, pose: Array) -> Plane:
    in_camera = np.linalg.inv(pose) @ mirror.transform
    normal, centre = in_camera[:3, 2], in_camera[:3, 3]
    return Plane.from_inverse_depth(normal / (normal @ centre))


def _sensor(camera: Camera, pose: Array, samples: int) -> Any:
    film = {"width": camera.width, "height": camera.height, "rfilter": {"type": "box"}}
    return mi.load_dict(
        {
            "type": "perspective",
            "fov": float(np.degrees(2 * np.arctan(camera.width / 2 / camera.fx))),
            # Mitsuba's cameras have x to the left and y up.
            "to_world": mi.ScalarTransform4f((pose @ np.diag([-1, -1, 1, 1])).tolist()),
            "film": {"type": "hdrfilm", **film},
            "sampler": {"type": "multijitter", "sample_count": samples},
        }
    )


def _shape(part: Part) -> dict[str, Any]:
    finish = part.finish
    albedo = _spectrum(np.clip(finish.albedo, 0, 0.95))
    if finish.repeat and finish.albedo.ndim == 3:
        # A part's two longest sides are those of the face that is seen most.
        sides = 2 * np.linalg.norm(part.transform[:3, :3], axis=0)
        u, v = np.delete(sides, sides.argmin()) / finish.repeat
        albedo["to_uv"] = mi.ScalarTransform3f([[u, 0, 0], [0, v, 0], [0, 0, 1]])
    bsdf: dict[str, Any]
    if finish.material == "mirror":
        bsdf = {"type": "conductor", "material": "none", "specular_reflectance": albedo}
    elif finish.roughness is None:
        bsdf = {"type": "diffuse", "reflectance": albedo}
    else:
        bsdf = {"type": "principled", "base_color": albedo, "roughness": finish.roughness}
    shape = {
        "type": part.shape,
        "to_world": mi.ScalarTransform4f(part.transform.tolist()),
        "bsdf": {"type": "twosided", "side": bsdf},
    }
    if finish.glow:
        shape["emitter"] = {"type": "area", "radiance": _spectrum(finish.albedo * finish.glow)}
    return shape


def _spectrum(rgb: Array) -> dict[str, Any]:
    if rgb.ndim == 1:
        return {"type": "rgb", "value": rgb.tolist()}
    return {"type": "bitmap", "bitmap": mi.Bitmap(rgb.astype(np.float32)), "raw": True}
