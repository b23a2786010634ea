"""One flat surface of the world."""

from dataclasses import dataclass, field

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import Kind, Mirror, RangeSource, SurfaceState, is_solid
from mirror_perception.core.plane import Plane
from mirror_perception.fitting.readings import unit
from mirror_perception.mapping.grid import OccupancyGrid

_LEAST_SLACK = 0.05
DRIFT = 0.03
"""Of the distance travelled: the most that odometry is expected to be off."""


@dataclass(eq=False)
class Surface:
    id: int
    frame: str
    pose: Array
    """4x4, from the plane's u, v and normal to `frame`. The normal faces the side that was seen."""
    grid: OccupancyGrid
    outline: Array
    """(K, 2) on the plane."""
    state: SurfaceState
    kind: Kind = Kind.MIRROR
    name: str = ""
    confidence: float = 1.0
    source: RangeSource = RangeSource.PLANE

    support: float = 0.0
    """Seconds of detections so far."""
    lifetime: float = np.inf
    """Seconds of clear pictures after which it is forgotten, unless it is found again."""
    weight: float = 0.0
    """Of the fits that the plane is the mean of."""
    viewpoints: Array = field(default_factory=lambda: np.empty((0, 5)))
    """Rows of a place from which it was found, in the plane's frame, and the span of u found."""
    largest_outline: Array | None = None
    wall: float | None = None
    """Metres by which the wall around it stands in front of the glass, if there is one."""
    holes: float | None = None
    """The largest share of it that has returned no reading; None if it was never found."""

    anchored_at: float = -np.inf
    """The odometer's reading when all of its place last agreed with the camera's view."""
    jumped: float = 0.0
    """Metres by which the world frame has jumped since then."""
    placed_at: float = -np.inf
    """The odometer's reading when its plane last did."""
    is_surveyed: bool = False
    """Whether its outline comes from all the views of a drive, which no single one improves on."""
    revision: int = 0
    """The store's, when it last changed."""
    is_stored: bool = False
    """Whether its place comes from the map file, and not from this run's localisation."""

    @property
    def is_declared(self) -> bool:
        return self.state is SurfaceState.DECLARED

    @property
    def is_solid(self) -> bool:
        return is_solid(self.kind, self.state)

    @property
    def has_plane(self) -> bool:
        return self.source is RangeSource.PLANE

    @property
    def bounds(self) -> Array:
        """(2, 2): the lowest and the highest u and v."""
        return np.array([self.outline.min(axis=0), self.outline.max(axis=0)])

    def slack(self, odometer: float, most_drift: float) -> float:
        """Metres by which the camera may now see it away from its place in the map."""
        if self.is_declared:
            return 0.0
        return min(_LEAST_SLACK + DRIFT * (odometer - self.anchored_at), most_drift) + self.jumped

    def anchor(self, odometer: float) -> None:
        self.anchored_at, self.placed_at, self.jumped = odometer, odometer, 0.0

    def as_mirror(self, pose: Array, *, from_origin: bool = True) -> Mirror:
        """`pose` is its own, in the frame that is wanted. With `from_origin`, the normal faces
        that frame's origin."""
        plane = plane_of(pose) if from_origin else Plane((0, 0, 1), 0).moved(pose)
        outline = lifted(self.outline[: 0 if self.source is RangeSource.NOTHING else None], pose)
        published = plane if self.has_plane else None
        return Mirror(
            self.id, published, outline, self.confidence, self.kind, self.state, self.name
        )


def plane_of(pose: Array) -> Plane:
    """A surface's plane, facing the origin of the frame that its pose is in."""
    facing = -np.copysign(1, pose[:3, 2] @ pose[:3, 3])
    return Plane((0, 0, facing), 0).moved(pose)


def is_behind(pose: Array) -> bool:
    """Whether the origin of the frame that a surface's pose is in lies behind it."""
    return bool(pose[:3, 2] @ pose[:3, 3] > 0)


def lifted(points: Array, pose: Array) -> Array:
    """(N, 2) points of a plane, as (N, 3) in the frame that its pose is in."""
    return np.asarray(points @ pose[:3, :2].T + pose[:3, 3])


def flattened(points: Array, pose: Array) -> Array:
    """(N, 3) points as u, v and the distance in front of the plane."""
    return np.asarray((points - pose[:3, 3]) @ pose[:3, :3])


def pose_on(centre: Array, normal: Array, up: Array) -> Array:
    """The pose of a plane whose v is as near to `up` as can be."""
    if abs(normal @ up) > 0.95:
        up = np.eye(3)[np.argmin(np.abs(normal))]
    across, pose = unit(np.cross(up, normal)), np.eye(4)
    pose[:3] = np.column_stack([across, np.cross(normal, across), normal, centre])
    return pose
