"""Carries mirrors from the frames that were segmented to those that were not."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.errors import MotionLostError
from mirror_perception.core.mirror import Sighting
from mirror_perception.core.plane import Plane
from mirror_perception.mapping.projection import Projection
from mirror_perception.mapping.track import Track
from mirror_perception.mapping.view import View
from mirror_perception.motion.odometry import Odometry
from mirror_perception.motion.snapshot import Snapshot

_FORGET_AFTER = 300
"""Frames in which a mirror was out of view, or not believed. Drift would misplace it by then."""
_MOST_TRACKS = 32
_LEAST_OVERLAP = 0.3
_NOTICEABLE = 0.002
"""Of the image. Less of a mirror than this can be overlooked without counting against it."""


class Tracker:
    """Call `follow` for every frame in order, `learn` as results come, and `carry` for output."""

    def __init__(self) -> None:
        self._odometry, self._ids = Odometry(), count(1)
        self._tracks: list[Track] = []
        self._in_view: list[Plane] = []
        self._chain = -1
        self._learnt: tuple[View | None, dict[Track, Sighting]] = None, {}

    def afresh(self) -> "Tracker":
        """One for another video, that remembers nothing but which ids are taken."""
        tracker = Tracker()
        tracker._ids = self._ids
        return tracker

    def follow(self, color: Array, metres: Array, camera: Camera) -> View:
        stranded = (t.chain for t in self._tracks if t.is_active and t.chain != self._chain)
        snapshot = Snapshot.of(color, metres, camera)
        pose = self._odometry.follow(snapshot, self._in_view, rejoin=next(stranded, None))
        self._chain = pose.chain
        for track in self._tracks:
            track.unseen_for += 1
        self._tracks = [track for track in self._tracks if track.unseen_for < _FORGET_AFTER]
        return View(metres, camera, pose)

    def learn(self, view: View, sightings: Sequence[Sighting]) -> None:
        """Takes in what was found in a view, which may be some frames old by now."""
        if view.pose.chain > self._chain:
            # The camera has since found its way back to an earlier chain, which knows better.
            return
        expected = {track: track.project(view) for track in self._tracks}
        in_view = {track: seen for track, seen in expected.items() if seen is not None}
        found: dict[Track, Sighting] = {}
        for sighting in (each for each in sightings if len(each.mirror.outline)):
            pixels = view.coarse(sighting.region)
            overlaps = {track: seen.overlap(pixels) for track, seen in in_view.items()}
            matches = [track for track in overlaps if overlaps[track] > _LEAST_OVERLAP]
            if free := [track for track in matches if track not in found]:
                track = max(free, key=overlaps.__getitem__)
                track.found(sighting, in_view[track])
            elif any(track.covers(sighting, view) for track in matches):
                continue
            else:
                self._tracks.append(track := Track(next(self._ids), sighting, view))
            found[track], track.unseen_for = sighting, 0
        self._learnt = view, found
        for track in (each for each in expected if each not in found):
            self._overlooked(track, expected[track], view)
        self._tracks.sort(key=lambda track: (not track.is_active, -track.hits))
        del self._tracks[_MOST_TRACKS:]

    def carry(self, view: View) -> list[Sighting]:
        """The mirrors in a view. Raises if one is there whose place is no longer known."""
        own, sightings = self._learnt[1] if view is self._learnt[0] else {}, []
        for track in (each for each in self._tracks if each.is_active):
            if (seen := track.project(view)) is None:
                # Too small to chart, but found in this very frame.
                if sighting := own.get(track):
                    sightings.append(
                        replace(sighting, mirror=replace(sighting.mirror, id=track.id))
                    )
                continue
            track.unseen_for = 0
            if track.chain != view.pose.chain:
                raise MotionLostError("the camera's motion was lost with a mirror in view")
            if sighting := track.sight(seen):
                sightings.append(sighting)
        self._in_view = [s.mirror.plane for s in sightings if s.mirror.plane is not None]
        return sightings

    def _overlooked(self, track: Track, expected: Projection | None, view: View) -> None:
        """A network cannot be asked to find a mirror that fills the view, or is not in it."""
        if expected is not None and track.may_go_unseen(expected):
            return
        if track.chain != view.pose.chain:
            self._tracks.remove(track)
        elif track.hits < 2 or (expected is not None and expected.visible.mean() > _NOTICEABLE):
            track.misses += 1
