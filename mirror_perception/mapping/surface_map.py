"""The world's mirrors, glass walls and openings. Detection writes it; every output reads it."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import MotionLostError
from mirror_perception.core.mirror import Kind, Mirror, Sighting, SurfaceState
from mirror_perception.core.pose import Pose
from mirror_perception.fitting.locate import Detections
from mirror_perception.mapping.alignment import align
from mirror_perception.mapping.association import overlap
from mirror_perception.mapping.casting import cast, nearest_hits
from mirror_perception.mapping.entries import Entry
from mirror_perception.mapping.map_format import Document, read_map
from mirror_perception.mapping.placement import Placement
from mirror_perception.mapping.projection import FARTHEST, Projection
from mirror_perception.mapping.store import SurfaceStore
from mirror_perception.mapping.surface import DRIFT, Surface
from mirror_perception.mapping.update import Matches, Update
from mirror_perception.mapping.view import View, dilated

_FIRST_VIEW, _VIEW_SECONDS = 0.1, (0.02, 0.2)
"""What a view counts for: the time since the last one, within these limits."""
_MOST_IN_VIEW, _UNJUDGED_AGEING = 32, 0.5
_MOST_DRIFT = 0.5, 1.5
"""Metres: just after a localiser's correction, and long after the last."""
_LOCALISED = 0.15
"""The first of those for a surveyed surface, which has no error of its own."""
_FASTEST = 2.0
"""Metres a second, of a robot whose pose is lost."""
_SEARCH_SECONDS = 1.0
"""Of clear views, after which a confirmed mirror that was lost with the motion is given up."""


class SurfaceMap:
    """It is for one thread. `frame` is the one in which surfaces are declared and saved."""

    def __init__(self, frame: str = "map") -> None:
        self.store = SurfaceStore(frame)
        self._placement = Placement(self.store)
        self._updated_at: float | None = None
        self._last_fix: tuple[Pose, float] | None = None
        """The latest pose that did not come from the images, and its stamp."""
        self._lost: dict[str, int] = {}
        """The epochs, by their frames, that may have surfaces."""
        self._searched_for = 0.0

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
        if pose.epoch is None:
            self._last_fix = pose, stamp
        else:
            self._lost[pose.frame] = pose.epoch

    def link(self, old: Pose, new: Pose) -> None:
        """Two poses of one moment. What was found in the first's frame moves into the second's."""
        self._placement.link(old, new)

    def forget(self, *, odometry: bool = True) -> None:
        """The next frame is not of the same video. What is in the map's own frame stays."""
        for surface in self.store:
            if surface.frame in self._lost or (odometry and surface.frame != self.frame):
                self.store.remove(surface)
        self._lost, self._updated_at = {}, None
        if odometry:
            self._placement.forget()

    def lost_epoch(self) -> int | None:
        """One in which a mirror was left when the motion from the images was lost."""
        stranded = self._stranded(self.pose) if self.pose else []
        return self._lost[stranded[0].frame] if stranded else None

    def update(
        self, view: View, detections: Detections | None, faint: Sequence[Sighting] = ()
    ) -> Matches:
        """Takes in what was found in a view, which may be some frames old by now. With no
        `detections`, nothing could be looked for, and the view only corrects drift."""
        pose = self._placement.current(view.pose)
        if self._is_obsolete(pose) or self._has_lost_tf(pose, view.stamp):
            return Matches()
        elapsed = _FIRST_VIEW if self._updated_at is None else view.stamp - self._updated_at
        seconds, self._updated_at = float(np.clip(elapsed, *_VIEW_SECONDS)), view.stamp
        surfaces = self.store.index(pose.frame).in_view(pose.matrix, view.coarse, view.coarse.reach)
        seen = [self._project(s, view, pose, keep=True) for s in islice(surfaces, _MOST_IN_VIEW)]
        if detections is None:
            return Matches()
        update = Update(self.store, view, pose, seen, seconds)
        update.take(detections, faint)
        if view.is_clear:
            # One that fills the view cannot be found again, and is the most costly to lose.
            pauses = {each.surface: _UNJUDGED_AGEING for each in seen if each.fills_view}
            self.store.age(max(elapsed, seconds), pauses | dict.fromkeys(update.refound, 0.0))
        update.hand_over()
        self._search_for_stranded(view, pose, update.matches, max(elapsed, seconds))
        return update.matches

    def cast(self, view: View, own: Matches | None = None) -> list[Sighting]:
        """The solid surfaces in a view. `own` is what `update` made of this same view."""
        pose = self._placement.current(view.pose)
        if self._has_lost_tf(pose, view.stamp):
            raise MotionLostError("TF has no pose for the camera, and a surface may be in view")
        if self._stranded(pose):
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
        sightings += [found for match, found in pairs if match not in seen]
        return nearest_hits([each for each in sightings if each is not None])

    def _project(self, surface: Surface, view: View, pose: Pose, keep: bool = False) -> Projection:
        """`keep` writes into the map what the depth shows of the surface's drift."""
        to_camera = np.linalg.inv(pose.matrix) @ surface.pose
        drift = DRIFT * self.store.trajectory.uncorrected
        least = _LOCALISED if surface.is_surveyed else _MOST_DRIFT[0]
        most_drift, keep = min(least + drift, _MOST_DRIFT[1]), keep and not surface.is_surveyed
        slack = surface.slack(self.store.odometer, most_drift)
        alignment = align(surface, to_camera, view, slack)
        if keep and alignment.kept is not None:
            surface.pose, surface.placed_at = surface.pose @ alignment.kept, self.store.odometer
            self.store.changed(surface)
        if keep and alignment.is_complete:
            surface.anchor(self.store.odometer)
            slack = surface.slack(self.store.odometer, most_drift)
        return Projection(surface, to_camera @ alignment.correction, view, slack)

    def _is_obsolete(self, pose: Pose) -> bool:
        """Whether the camera has since found its way back to an earlier epoch, or to none."""
        if pose.epoch is None or self.pose is None:
            return self.pose is None
        return pose.frame not in self._lost or pose.epoch > (self.pose.epoch or 0)

    def _has_lost_tf(self, pose: Pose, stamp: float) -> bool:
        if pose.epoch is None or self._last_fix is None:
            return False
        fix, fixed_at = self._last_fix
        reach = FARTHEST + _FASTEST * abs(stamp - fixed_at)
        return any(each.is_solid for each in self.store.index(fix.frame).near(fix.position, reach))

    def _stranded(self, pose: Pose) -> list[Surface]:
        """Solid surfaces of earlier epochs, which may be anywhere by now."""
        now = np.inf if pose.epoch is None else pose.epoch
        frames = [frame for frame, epoch in self._lost.items() if epoch < now]
        return [
            each for frame in frames for each in self.store.index(frame).surfaces if each.is_solid
        ]

    def _search_for_stranded(self, view: View, pose: Pose, own: Matches, seconds: float) -> None:
        """They are given up once the network has had a fair look, and has found them or not."""
        self._searched_for = (self._searched_for + seconds * view.is_clear) * bool(
            self._stranded(pose)
        )
        masks = [(match, view.coarse.mask_of(s.region, view.camera)) for match, s in own.sightings]
        for surface in self._stranded(pose):
            # Each epoch begins where the last one ended, which is the best guess there is.
            seen = Projection(surface, np.linalg.inv(pose.matrix) @ surface.pose, view)
            heirs = [match for match, mask in masks if overlap(mask, seen.glass) > 0.3]
            is_expected = surface.state is SurfaceState.CONFIRMED and seen.glass.mean() > 0.01
            is_awaited = is_expected and (seen.fills_view or self._searched_for < _SEARCH_SECONDS)
            if heirs or (view.is_clear and not is_awaited):
                self.store.remove(surface)
            if heirs and (heir := heirs[0]) is not None and heir in self.store:
                self.store.remove(heir)
                heir.id = min(heir.id, surface.id)
                self.store.add(heir)
        for frame, epoch in list(self._lost.items()):
            if epoch < (pose.epoch or 0) and not self.store.index(frame).surfaces:
                del self._lost[frame]
