"""The world's mirrors, glass walls and openings. Detection writes it; every output reads it."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import MotionLostError
from mirror_perception.core.mirror import Kind, Mirror, Sighting, SurfaceState
from mirror_perception.core.pose import Pose
from mirror_perception.mapping.alignment import align
from mirror_perception.mapping.casting import cast, nearest_hits
from mirror_perception.mapping.entries import Entry
from mirror_perception.mapping.keyframes import Scan
from mirror_perception.mapping.map_format import Document, read_map
from mirror_perception.mapping.placement import Placement
from mirror_perception.mapping.projection import FARTHEST, Projection
from mirror_perception.mapping.proposals import Proposals
from mirror_perception.mapping.scan_update import update_from_scan
from mirror_perception.mapping.store import SurfaceStore
from mirror_perception.mapping.stranded import Stranded
from mirror_perception.mapping.surface import DRIFT, Surface
from mirror_perception.mapping.update import Matches, Update
from mirror_perception.mapping.view import View, dilated
from mirror_perception.motion.epochs import Epochs

_MOST_IN_VIEW = 32
_UNJUDGED_AGEING = 0.5
_LOCALISER_ERROR = 0.5
_MOST_DRIFT = 1.5
"""Metres by which a surface may be off: just after a localiser's correction, and long after."""
_SCAN_SPACING = 0.25
"""Metres."""


class SurfaceMap:
    """It is for one thread. `frame` is the one in which surfaces are declared and saved."""

    def __init__(
        self, frame: str = "map", keyframes: int = 64, most_drift: float = _MOST_DRIFT
    ) -> None:
        """`keyframes` is how many views of the room it remembers, and `most_drift` the metres by
        which the poses may misplace a surface."""
        self._most_drift = most_drift
        self.store = SurfaceStore(frame, keyframes)
        self._placement = Placement(self.store)
        self._epochs = Epochs()
        self._stranded = Stranded(self.store, self._epochs)
        self._updated_at: float | None = None
        self._scanned_at: Array | None = None

    @classmethod
    def load(cls, path: Path | str, frame: str | None = None) -> "SurfaceMap":
        """Reads a map file, and never writes it. `MapFile` keeps one up to date."""
        document = read_map(Path(path))
        document.require_frame(frame, Path(path))
        return cls.of(document)

    @classmethod
    def of(cls, document: Document) -> "SurfaceMap":
        surface_map = cls(document.frame)
        for number, entry in document.found.items():
            surface_map.store.take_found(number, entry)
        surface_map.store.take_declared(document.declared)
        return surface_map

    @property
    def frame(self) -> str:
        return self.store.frame

    @property
    def pose(self) -> Pose | None:
        """The camera's latest."""
        return self._placement.pose

    @property
    def is_localised(self) -> bool:
        """Whether the camera has a pose in the frame of the saved surfaces."""
        return self.pose is not None and self.pose.frame == self.frame

    def has_surfaces(self, frame: str) -> bool:
        return bool(self.store.index(frame).surfaces)

    def mirrors(self, frame: str | None = None, camera: Array | None = None) -> list[Mirror]:
        """Every surface of a frame, by default the map's own. With the 4x4 pose of a `camera`,
        they are given in its optical frame."""
        surfaces = self.store.index(frame or self.frame).surfaces
        if camera is None:
            return [each.as_mirror(each.pose, from_origin=False) for each in surfaces]
        to_camera = np.linalg.inv(camera)
        return [each.as_mirror(to_camera @ each.pose) for each in surfaces]

    def declare(self, entries: Sequence[Entry]) -> None:
        """These take the place of all declared surfaces. What was found there gives way."""
        self.store.take_declared(entries)
        self.settle(self.store)

    def settle(self, surfaces: Iterable[Surface]) -> None:
        """After a change from outside. At the start there is only a file, which has no need."""
        for surface in surfaces if self.pose else ():
            if not surface.is_declared and surface.state is not SurfaceState.OPEN:
                self.store.settle(surface)

    def move_to(self, pose: Pose, stamp: float) -> None:
        """Call it for every frame, in order."""
        self._placement.move_to(pose)
        self._epochs.note(pose, stamp)

    def link(self, old: Pose, new: Pose) -> None:
        """Two poses of one moment. What was found in the first's frame moves into the second's."""
        self._placement.link(old, new)

    def forget(self, *, odometry: bool = True) -> None:
        """The next frame is not of the same video. What is in the map's own frame stays."""
        for surface in self.store:
            if surface.frame in self._epochs.frames or (odometry and surface.frame != self.frame):
                self.store.remove(surface)
        self._epochs.frames.clear()
        self.store.keyframes.clear()
        self._updated_at = None
        if odometry:
            self._placement.forget()

    def lost_epoch(self) -> int | None:
        """One in which a mirror was left when the motion from the images was lost."""
        stranded = self._stranded.at(self.pose) if self.pose else []
        return self._epochs.frames[stranded[0].frame] if stranded else None

    def update(self, view: View, found: Proposals | None) -> Matches:
        """Takes in what was found in a view, which may be some frames old by now. With None,
        nothing could be looked for, and the view only corrects drift."""
        pose = self._placement.current(view.pose)
        if self.pose is None or self._epochs.is_obsolete(pose, self.pose):
            return Matches()
        if self._has_lost_tf(pose, view.stamp):
            return Matches()
        seconds = 0.0 if self._updated_at is None else max(view.stamp - self._updated_at, 0.0)
        self._updated_at = view.stamp
        index = self.store.index(pose.frame, unlisted=bool(found and found.items))
        surfaces = islice(index.in_view(pose.matrix, view.coarse, view.coarse.reach), _MOST_IN_VIEW)
        seen = [self._project(each, view, pose, keep=True) for each in surfaces]
        if found is None:
            return Matches()
        self.store.keyframes.add(view, pose)
        update = Update(self.store, view, pose, seen, found)
        matches = update.run()
        if view.is_clear:
            # One that fills the view cannot be found again, and is the most costly to lose.
            pauses = {each.surface: _UNJUDGED_AGEING for each in seen if each.fills_view}
            self.store.age(seconds, pauses | dict.fromkeys(update.proposed, 0.0))
        self._stranded.search(view, pose, matches, seconds)
        return matches

    def add_scan(self, pose: Pose, echoes: Array) -> None:
        """Takes in a lidar's pose, and its (N, 3) echoes in its own frame. Those that come from
        nearly the same place as the last add nothing."""
        pose = self._placement.current(pose)
        last = self._scanned_at
        if self.pose is None or pose.frame != self.pose.frame or not len(echoes):
            return
        if last is None or np.linalg.norm(pose.position - last) > _SCAN_SPACING:
            self._scanned_at = pose.position
            update_from_scan(self.store, Scan(pose, echoes))

    def cast(self, view: View, own: Matches | None = None) -> list[Sighting]:
        """The solid surfaces in a view. `own` is what `update` made of this same view."""
        pose = self._placement.current(view.pose)
        if self._has_lost_tf(pose, view.stamp):
            raise MotionLostError("TF has no pose for the camera, and a surface may be in view")
        if self._stranded.at(pose):
            raise MotionLostError("the camera's motion was lost, and a mirror may be in view")
        index, depth = self.store.index(pose.frame), view.coarse.reach.copy()
        pairs = own.sightings if own else []
        seen: dict[Surface, Projection] = {}
        for surface in index.in_view(pose.matrix, view.coarse, depth):
            if surface.is_solid or surface.kind is Kind.OPENING:
                each = seen[surface] = self._project(surface, view, pose)
                if surface.is_solid and surface.has_plane:
                    np.fmin(depth, each.depth, out=depth, where=dilated(each.extended, 2))
        openings = [each for each in seen.values() if each.surface.kind is Kind.OPENING]
        sightings = [
            cast(each, [found.region for match, found in pairs if match is surface], openings)
            for surface, each in seen.items()
            if surface.is_solid
        ]
        # What is too small or too far for the map still counts in the frame that it was found in.
        numbered = zip(pairs, own.numbered() if own else [], strict=True)
        sightings += [found for (match, _), found in numbered if match not in seen]
        return nearest_hits([each for each in sightings if each is not None])

    def _project(self, surface: Surface, view: View, pose: Pose, keep: bool = False) -> Projection:
        """`keep` writes into the map what the depth shows of the surface's drift."""
        to_camera = np.linalg.inv(pose.matrix) @ surface.pose
        drift = DRIFT * self.store.trajectory.uncorrected
        most_drift = min(_LOCALISER_ERROR + drift, self._most_drift)
        slack = surface.slack(self.store.odometer, most_drift)
        alignment = align(surface, to_camera, view, slack)
        if keep and alignment.kept is not None:
            surface.pose, surface.placed_at = surface.pose @ alignment.kept, self.store.odometer
            self.store.changed(surface)
        if keep and alignment.is_complete:
            surface.anchor(self.store.odometer)
            slack = surface.slack(self.store.odometer, most_drift)
        return Projection(surface, to_camera @ alignment.correction, view, slack)

    def _has_lost_tf(self, pose: Pose, stamp: float) -> bool:
        """With a surface that may be in view."""
        if (lost := self._epochs.since_fix(pose, stamp)) is None:
            return False
        fix, travel = lost
        near = self.store.index(fix.frame).near(fix.position, FARTHEST + travel)
        return any(each.is_solid for each in near)
