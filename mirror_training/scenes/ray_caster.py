"""Draws a scene's exact depth and a rough picture, some fifty times as fast as `Renderer`.

It has no shadows and no gloss, so its pictures suit geometry, and no network.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from embreex import mesh_construction, rtcore_scene

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_images
from mirror_perception.core.materials import INDEX_OF, UNKNOWN
from mirror_perception.core.pose import transformed
from mirror_perception.fitting.readings import unit
from mirror_training.scenes.render import View, plane_of
from mirror_training.scenes.scene import Part, Scene, Shape

_MOST_REFLECTIONS = 3
_SIDES = 12
_TEXTURE_SIDE = 32
_LIFT = 1e-3
"""Metres from a mirror at which a reflected ray starts."""


class Mesh:
    """Parts as triangles."""

    def __init__(self, parts: Sequence[Part]) -> None:
        triangles = [transformed(_triangles(part.shape), part.transform) for part in parts]
        self._owners = np.repeat(np.arange(len(parts)), list(map(len, triangles)))
        corners = np.vstack(triangles).astype(np.float32)
        self._normals = unit(np.cross(*np.moveaxis(corners[:, 1:] - corners[:, :1], 1, 0)))
        self._scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(self._scene, corners)

    def cast(self, origins: Array, directions: Array) -> tuple[Array, Array, Array]:
        """For each ray: the length to its first hit or Inf, that part's number, and its normal."""
        rays = (np.ascontiguousarray(each, np.float32) for each in (origins, directions))
        hits = self._scene.run(*rays, output=1)
        lengths = np.where(hits["primID"] < 0, np.float32(np.inf), hits["tfar"])
        return lengths, self._owners[hits["primID"]], self._normals[hits["primID"]]


class RayCaster:
    def __init__(self, scene: Scene, body: Sequence[Part] = ()) -> None:
        """The robot's `body` shows only in mirrors, at `body_pose`."""
        self.body_pose = np.eye(4)
        self._mesh = Mesh(scene.parts)
        self._body = Mesh(body) if body else None
        self._first_of_body = len(scene.parts)
        self._mirrors = dict(enumerate(scene.mirrors, start=1))
        ids = {part: number for number, part in self._mirrors.items()}
        parts = [*scene.parts, *body]
        self._ids = np.array([ids.get(part, 0) for part in parts], np.uint8)
        self._materials = np.array([INDEX_OF[part.finish.material] for part in parts], np.uint8)
        self._textures = np.array([_texture(part.finish.albedo) for part in parts])
        self._periods = np.array([part.finish.repeat or 1.0 for part in parts], np.float32)
        self.parts_seen: Array = np.empty(0, int)
        """(H, W): the number of the first part along each ray of the last view."""

    def view(self, camera: Camera, pose: Array, samples: int = 1, seed: int = 0) -> View:
        x, y = ray_images(camera)
        directions = np.dstack([x, y, np.ones_like(x)]).reshape(-1, 3) @ pose[:3, :3].T
        origins = np.broadcast_to(pose[:3, 3], directions.shape)
        true, first, apparent, radiance = self._trace(origins, directions)
        exposed = 1 - np.exp(-0.36 * radiance / max(np.median(radiance[::7]), 1e-4))
        color = (255 * np.sqrt(exposed)).astype(np.uint8).reshape(*x.shape, 3)
        is_hit = np.isfinite(true).reshape(x.shape)
        self.parts_seen = first.reshape(x.shape)
        materials = np.where(is_hit, self._materials[self.parts_seen], np.uint8(UNKNOWN))
        ids = self._ids[self.parts_seen] * is_hit
        visible = np.flatnonzero(np.bincount(ids.ravel())[1:]) + 1
        planes = {number: plane_of(self._mirrors[number], pose) for number in visible.tolist()}
        true, apparent = (_finite(each).reshape(x.shape) for each in (true, apparent))
        return View(camera, pose, color, true, apparent, materials, ids, planes)

    def ranges(self, origins: Array, directions: Array) -> Array:
        """(2, N) metres along unit rays: to the first surface, and as a lidar would report them."""
        true, _, apparent, _ = self._trace(origins, directions)
        return _finite(np.array([true, apparent]))

    def _trace(self, origins: Array, directions: Array) -> tuple[Array, Array, Array, Array]:
        """The length to the first part and its number; the whole length, and the light."""
        directions = directions.astype(np.float32)
        true, first, normals = self._mesh.cast(origins, directions)
        lengths = true.copy()
        parts = first.copy()
        points = (origins + directions * np.nan_to_num(true, posinf=0)[:, None]).astype(np.float32)
        tints = np.ones(points.shape, np.float32)
        for _ in range(_MOST_REFLECTIONS):
            rays = np.flatnonzero((self._ids[parts] > 0) & np.isfinite(lengths))
            if not len(rays):
                break
            tints[rays] *= self._textures[parts[rays], 0, 0]
            along = (directions[rays] * normals[rays]).sum(axis=1, keepdims=True)
            directions[rays] -= 2 * along * normals[rays]
            starts = points[rays] + _LIFT * directions[rays]
            onward, parts[rays], normals[rays] = self._cast_with_body(starts, directions[rays])
            lengths[rays] += onward
            points[rays] = starts + directions[rays] * np.nan_to_num(onward, posinf=0)[:, None]
        return true, first, lengths, tints * self._light(points, parts, normals)

    def _cast_with_body(self, origins: Array, directions: Array) -> tuple[Array, Array, Array]:
        lengths, parts, normals = self._mesh.cast(origins, directions)
        if self._body is not None:
            local = transformed(origins, np.linalg.inv(self.body_pose))
            own_lengths, own_parts, _ = self._body.cast(local, directions @ self.body_pose[:3, :3])
            parts = np.where(own_lengths < lengths, own_parts + self._first_of_body, parts)
            lengths = np.minimum(lengths, own_lengths)
        return lengths, parts, normals

    def _light(self, points: Array, parts: Array, normals: Array) -> Array:
        x, y, z = points.T
        scale = _TEXTURE_SIDE / self._periods[parts]
        rows, columns = ((each * scale).astype(int) % _TEXTURE_SIDE for each in (z + x - y, x + y))
        # Pools of light, and walls that are lit unlike each other.
        pools = 1.6 + np.sin(1.1 * x + 0.4 * z) * np.sin(1.3 * y + 0.3 * x)
        shade = np.abs(normals) @ np.array([0.6, 0.85, 1.0], np.float32)
        return np.asarray(self._textures[parts, rows, columns] * (pools * shade)[:, None])


def _finite(lengths: Array) -> Array:
    return np.where(np.isfinite(lengths), lengths, np.float32(np.nan))


def _texture(albedo: Array) -> Array:
    image = np.asarray(albedo, np.float32).reshape(albedo.shape if albedo.ndim == 3 else (1, 1, 3))
    return cv2.resize(image, (_TEXTURE_SIDE, _TEXTURE_SIDE), interpolation=cv2.INTER_NEAREST)


@cache
def _triangles(shape: Shape) -> Array:
    """(N, 3, 3), of one of Mitsuba's unit shapes."""
    if shape == "rectangle":
        return _sheet(np.array([[(-1, -1, 0), (1, -1, 0)], [(-1, 1, 0), (1, 1, 0)]]))
    if shape == "cube":
        faces = [_triangles("rectangle") + np.array([0, 0, side]) for side in (-1, 1)]
        return np.vstack([np.roll(face, turn, axis=2) for face in faces for turn in range(3)])
    slants = np.linspace(0, np.pi, _SIDES // 2 + 1)
    radii, heights = {
        "disk": np.array([(0, 1), (0, 0)]),
        "cylinder": np.array([(1, 1), (0, 1)]),
        "sphere": np.array([np.sin(slants), np.cos(slants)]),
    }[shape]
    angles = np.linspace(0, 2 * np.pi, _SIDES + 1)
    x, y = (np.outer(radii, each) for each in (np.cos(angles), np.sin(angles)))
    return _sheet(np.dstack([x, y, np.outer(heights, np.ones_like(angles))]))


def _sheet(points: Array) -> Array:
    """Two triangles for each cell of a (rows, columns, 3) lattice."""
    a, b, c, d = points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3).astype(float)
