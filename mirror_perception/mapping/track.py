"""One remembered mirror: its id, its plane, and how far its glass reaches."""

from dataclasses import replace

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_images
from mirror_perception.core.depth import tolerance
from mirror_perception.core.mirror import Mirror, Sighting
from mirror_perception.core.plane import Plane
from mirror_perception.fitting.readings import unit
from mirror_perception.mapping.chart import Chart
from mirror_perception.mapping.projection import Projection, sides
from mirror_perception.mapping.view import View

_MOST_MISSES = 5
_MEMORY = 3.0
"""Earlier fits together never weigh more than this many like the newest, so drift is forgotten."""
_SAME_PLANE = 0.06
"""Of the depth, on average over the glass."""
_SURE = 0.9
_LEAST_COVER = 0.5
_NEARER = 0.05
_GLASS, _WALL, _OPEN = 1, 2, 3
_CHANGES = np.array([0, 1, -1, -0.75], np.float32)
"""Of a cell's evidence: out of sight, found as glass, solid, and behind the plane but not found."""
_BARRED, _WALLED, _EXTENDED, _SETTLED, _CERTAIN = -2.0, -1.0, 0.5, 2.0, 3.0


class Track:
    def __init__(self, number: int, sighting: Sighting, view: View) -> None:
        self.id, self.hits, self.misses, self.unseen_for = number, 0, 0, 0
        self._dissent, self._is_solid = 0, False
        self._begin(sighting, view)

    @property
    def is_active(self) -> bool:
        """Each time that a mirror was found after the first buys it one miss."""
        return self.misses <= min(self.hits - 1, _MOST_MISSES)

    def project(self, view: View) -> Projection | None:
        return Projection.of(self._chart, view)

    def found(self, sighting: Sighting, expected: Projection) -> None:
        """Takes in a sighting that overlaps where the track was expected."""
        mirror, view, self.misses = sighting.mirror, expected.view, 0
        if view.pose.chain != self.chain or not self._is_established:
            self._begin(sighting, view)
        elif mirror.plane is not None and not _agree(mirror.plane, expected):
            # One fit can be wrong. Two sure ones in a row mean that the mirror has moved.
            self._dissent = self._dissent + 1 if mirror.confidence > _SURE else 0
            if self._dissent > 1 or mirror.confidence > self._confidence + 0.2:
                self._begin(sighting, view)
        else:
            self.hits, self._dissent = self.hits + 1, 0
            self._is_solid &= sighting.limit is None
            self._refine(mirror, expected)
            self._chart_sighting(sighting, view, is_complete=not expected.fills_view)
            if view.coarse(sighting.region)[expected.visible].sum() > 0.9 * expected.visible.sum():
                self._outlined = view, sighting

    def may_go_unseen(self, expected: Projection) -> bool:
        """One that was found only once is excused only if it has since come to fill more."""
        found = self._outlined[1].region.area / expected.view.metres.size
        is_believed = self.hits > 1 or expected.known.mean() > found + _NEARER
        return bool(expected.fills_view and self.is_active and is_believed)

    def covers(self, sighting: Sighting, view: View) -> bool:
        """Whether a further sighting in the same view is only another piece of this mirror."""
        seen = self.project(view)
        return seen is not None and seen.overlap(view.coarse(sighting.region)) > _LEAST_COVER

    def sight(self, seen: Projection) -> Sighting | None:
        """The mirror in a frame. Glass that comes into view is charted on the way."""
        view, plane = seen.view, seen.plane if self._is_established else None
        mirror = Mirror(self.id, plane, self._chart.outline(view.pose.matrix), self._confidence)
        if self._outlined[0] is view:
            # The frame was segmented itself, and its own outline is the sharper one.
            region, mirror = self._outlined[1].region, _with_outline(mirror, self._outlined[1])
            depth = seen.plane.depth_in(view.camera, region.window)
        else:
            glass, new = seen.extended() if self._is_established else (seen.known, None)
            if new is not None and new.any():
                cells, evidence = self._cells(new.view(np.uint8), view), self._chart.evidence
                self._chart.record(np.where((cells > 0) & (evidence == 0), _EXTENDED, evidence))
            region, depth = seen.in_detail(glass)
        return Sighting(mirror, region, None if self._is_solid else depth) if region.area else None

    def _begin(self, sighting: Sighting, view: View) -> None:
        mirror = sighting.mirror
        centre = mirror.outline.mean(axis=0)
        # Without a plane, the depth of the rim is what is carried from frame to frame.
        plane = mirror.plane or Plane((0.0, 0.0, -1.0), float(centre[2]))
        self._chart, self.chain = Chart(plane, centre, view.pose.matrix), view.pose.chain
        self._is_established, self._confidence = mirror.plane is not None, mirror.confidence
        self._outlined, self._is_solid = (view, sighting), sighting.limit is None
        self._weight, self._dissent, self.hits = _weight(mirror), 0, self.hits + 1
        self._chart_sighting(sighting, view, is_complete=True)

    def _refine(self, mirror: Mirror, expected: Projection) -> None:
        if mirror.plane is None:
            return
        weight, old = _weight(mirror), np.array(expected.plane.normal)
        self._weight = min(self._weight, _MEMORY * weight) + weight
        share, centre = weight / self._weight, mirror.outline.mean(axis=0)
        normal = unit(share * np.array(mirror.plane.normal) + (1 - share) * old)
        centre = centre - (1 - share) * (centre @ old + expected.plane.distance) * old
        x, y, z = normal.tolist()
        plane = Plane((x, y, z), -float(normal @ centre))
        self._chart.lay_on(plane.moved(expected.view.pose.matrix))
        self._confidence += share * (mirror.confidence - self._confidence)

    def _chart_sighting(self, sighting: Sighting, view: View, *, is_complete: bool) -> None:
        """`is_complete`: what the sighting leaves out is likely to be no mirror."""
        leaks, hidden = sides(self._chart.plane_in(view.pose.matrix), view)
        kinds = np.where(leaks, _OPEN * is_complete, _WALL * ~hidden).astype(np.uint8)
        kinds[view.coarse(sighting.region)] = _GLASS
        cells, evidence = self._cells(kinds, view), self._chart.evidence
        changes = _CHANGES.take(cells) * ((cells != _OPEN) | (evidence < _SETTLED))
        evidence = np.where(cells == _GLASS, np.maximum(evidence, 0), evidence) + changes
        evidence[(cells == _WALL) & (evidence <= 0)] = _WALLED
        evidence[(cells == _OPEN) & (evidence <= 0)] = _BARRED
        self._chart.record(np.minimum(evidence, _CERTAIN))

    def _cells(self, image: Array, view: View) -> Array:
        return self._chart.gather(image, view.coarse_camera, view.pose.matrix)


def _with_outline(mirror: Mirror, sighting: Sighting) -> Mirror:
    outline = sighting.mirror.outline
    if mirror.plane is not None:
        outline = mirror.plane.points_along(outline / outline[:, 2:])
    return replace(mirror, outline=outline)


def _agree(plane: Plane, expected: Projection) -> bool:
    x, y = (rays[expected.known][::10] for rays in ray_images(expected.view.coarse_camera))
    ratios = plane.depth_along(x, y) / expected.plane.depth_along(x, y)
    return bool(np.abs(ratios - 1).mean() < _SAME_PLANE)


def _weight(mirror: Mirror) -> float:
    """Depth is better nearby, and a fit that was doubtful is often a little off as well."""
    return float(mirror.confidence**4 / tolerance(mirror.outline[:, 2].mean()) + 1e-6)
