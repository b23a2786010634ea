"""One flat surface of the world."""

from dataclasses import dataclass, field

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import Kind, Mirror, RangeSource, SurfaceState, is_solid
from mirror_perception.core.plane import Plane
from mirror_perception.fitting.readings import unit
from mirror_perception.mapping.classifier import Chances
from mirror_perception.mapping.evidence import Evidence
from mirror_perception.mapping.grid import OccupancyGrid

LEAST_SLACK = 0.05
"""Metres by which a surface may be off, even where it has just been seen."""
MOST_TRUST = 6.0
MOST_VOTES = 6.0
_MOST_VIEWPOINTS = 32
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

    evidence: Evidence = field(default_factory=Evidence)
    chances: Chances = Chances(0.0, 0.0, 1.0, 0.0)  # noqa: RUF009
    trust: float = MOST_TRUST
    """Once it is confirmed: the good views against it that it would outlast."""
    lifetime: float = 0.0
    """Seconds of clear pictures after which it is a candidate again, unless it is confirmed."""
    detections: int = 0
    """Views in which the network has proposed it."""
    seen_at: int = 0
    """The store's count of views, when it was last in one."""
    viewpoints: Array = field(default_factory=lambda: np.empty((0, 3)))
    """The latest places from which it was proposed, in the plane's frame."""

    weight: float = 0.0
    """Of the fits that the plane is the mean of."""
    votes: float = MOST_VOTES
    """Sure fits on its plane, less those on other planes."""
    largest_outline: Array | None = None
    floor: float | None = None
    """The v at which its plane meets the floor."""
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
    def is_listed(self) -> bool:
        """A candidate is the estimator's own affair."""
        return self.state is not SurfaceState.CANDIDATE

    @property
    def is_confirmed(self) -> bool:
        return self.state is SurfaceState.CONFIRMED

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
        return min(LEAST_SLACK + DRIFT * (odometer - self.anchored_at), most_drift) + self.jumped

    def anchor(self, odometer: float) -> None:
        self.anchored_at, self.placed_at, self.jumped = odometer, odometer, 0.0

    def add_viewpoint(self, position: Array) -> None:
        viewpoints = np.vstack([self.viewpoints, flattened(position, self.pose)])
        self.viewpoints = viewpoints[-_MOST_VIEWPOINTS:]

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
