"""The estimator's step for one view: associate, update each surface, and classify it."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import (
    DOORWAY,
    IN_OPENING,
    UNBROKEN,
    Kind,
    RangeSource,
    Rejection,
    Sighting,
    SurfaceState,
)
from mirror_perception.core.pose import Pose, rigid
from mirror_perception.core.regions import Region
from mirror_perception.mapping import sensor_model, states
from mirror_perception.mapping.association import Relation, associate, displacement, in_opening
from mirror_perception.mapping.crossing import Crossing
from mirror_perception.mapping.grid import OccupancyGrid, rectangle
from mirror_perception.mapping.plane_filter import refine_plane
from mirror_perception.mapping.projection import FARTHEST, Projection
from mirror_perception.mapping.proposals import Proposal, Proposals, Source
from mirror_perception.mapping.store import SurfaceStore
from mirror_perception.mapping.surface import LEAST_SLACK, MOST_VOTES, Surface, flattened, pose_on
from mirror_perception.mapping.surface_update import Judgement, SurfaceUpdate
from mirror_perception.mapping.view import View, dilated, overlap

_SECOND_LOOK = 4
"""Views after which a hole that was ruled out is tested again."""


@dataclass(eq=False)
class Matches:
    """What became of a view's own detections."""

    sightings: list[tuple[Surface | None, Sighting]] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    is_in_doubt: bool = False
    """Whether more views like this one could confirm a surface, or end one."""
    judgements: list[Judgement] = field(default_factory=list)

    def numbered(self) -> list[Sighting]:
        """The sightings, with ids from 1 in place of their surfaces'."""
        return [
            replace(each, mirror=replace(each.mirror, id=number))
            for number, (_, each) in enumerate(self.sightings, start=1)
        ]


class Update:
    def __init__(
        self, store: SurfaceStore, view: View, pose: Pose, seen: list[Projection], found: Proposals
    ) -> None:
        """`seen` are the surfaces that may be in the view, already aligned with its depth."""
        self._store = store
        self._view = view
        self._pose = pose
        self._found = found
        self._seen = {each.surface: each for each in seen}
        self._openings = [each for each in seen if each.surface.kind is Kind.OPENING]
        self._own: dict[Surface, list[Proposal]] = defaultdict(list)
        self._detections: list[tuple[Surface | None, Proposal]] = []
        self._refused: dict[Surface, Array] = {}
        self._nothing = np.zeros(view.coarse.metres.shape, bool)
        self._nearest = np.full(view.coarse.metres.shape, np.inf, np.float32)
        """The depth of the nearest proposal or solid surface, behind which nothing is real."""
        self.matches = Matches()
        self.proposed = set[Surface]()
        """The surfaces that the network found."""

    def run(self) -> Matches:
        self._store.views += 1
        for proposal in self._found.items:
            self._associate(proposal)
        for seen in self._seen.values():
            if seen.surface.is_solid and seen.surface.has_plane and not seen.is_from_behind:
                np.fmin(self._nearest, seen.depth, out=self._nearest, where=seen.glass)
        observed = [each for each in self._seen if self._is_due(each, self._own[each])]
        for surface in observed:
            self._observe(self._seen[surface], self._own[surface])
        for match, proposal in self._detections:
            self._report(match, proposal)
        for surface in observed:
            self._store.settle(surface)
        return self.matches

    def _is_due(self, surface: Surface, own: list[Proposal]) -> bool:
        """Every doorway is a hole in a wall, and is not worth the time of every view."""
        if surface.is_listed or any(each.source is not Source.HOLE for each in own):
            return not surface.is_declared
        is_resting = (
            states.is_ruled_out(surface) and self._store.views - surface.seen_at < _SECOND_LOOK
        )
        return bool(own) and not is_resting

    def _associate(self, proposal: Proposal) -> None:
        crossing = Crossing(proposal.plane, self._view)
        with np.errstate(invalid="ignore"):
            mask = proposal.mask & (crossing.depth < FARTHEST)
        allowed = mask & ~in_opening(crossing.depth, self._openings)
        is_detection = proposal.source is Source.NETWORK
        if 2 * allowed.sum() < mask.sum():
            if is_detection:
                self._reject(proposal, IN_OPENING)
            return
        surface = None
        if allowed.any():
            surface = self._assign(replace(proposal, mask=allowed), crossing)
        if is_detection:
            self._detections.append((surface, proposal))
        if surface is not None and proposal.is_fitted and (is_detection or surface.is_solid):
            np.fmin(self._nearest, self._seen[surface].depth, out=self._nearest, where=allowed)

    def _assign(self, proposal: Proposal, crossing: Crossing) -> Surface:
        match = associate(proposal, crossing, list(self._seen.values()))
        if match is None:
            return self._plant(proposal, crossing)
        surface = match.seen.surface
        if not self._is_due(surface, [proposal]):
            return surface
        # A view from far off, or at a glance, must not undo what better ones have shown.
        is_sharp = not surface.is_confirmed or overlap(match.seen.is_sharp, proposal.mask) > 1 / 2
        is_first = is_sharp and not any(each.is_fitted for each in self._own[surface])
        may_dissent = proposal.source is Source.NETWORK or not (
            surface.is_solid and surface.has_plane
        )
        if match.relation is Relation.OTHER_PLANE and is_first and may_dissent:
            # One fit can be wrong. The plane that most of them agree on holds.
            surface.votes -= proposal.confidence**2
            if surface.votes < 0 or not surface.has_plane:
                return self._plant(proposal, crossing, surface)
        if match.relation is Relation.SAME_PLANE and is_first:
            surface.votes = min(surface.votes + proposal.confidence**2, MOST_VOTES)
            self._refine(match.seen, proposal, crossing)
            if surface.is_stored and match.shared > 1 / 2:
                self._store.verify()
        if match.relation is Relation.SAME_PLANE or proposal.source is not Source.HOLE:
            self._own[surface].append(proposal)
        return surface

    def _refine(self, seen: Projection, proposal: Proposal, crossing: Crossing) -> None:
        surface = seen.surface
        if seen.slack > 2 * LEAST_SLACK:
            # It has drifted. A smaller error is the pose's, and is averaged out.
            slide = rigid((0, 0, 0), (displacement(proposal, crossing, seen), 0, 0))
            surface.pose = self._pose.matrix @ seen.to_camera @ slide
        to_camera = np.linalg.inv(self._pose.matrix) @ surface.pose
        level = self._found.level
        to_camera = refine_plane(surface, to_camera, proposal, self._view, level, seen.slack)
        surface.anchor(self._store.odometer)
        self._seen[surface] = Projection(surface, to_camera, self._view, seen.slack)

    def _plant(self, proposal: Proposal, crossing: Crossing, old: Surface | None = None) -> Surface:
        """A new surface, which takes the id of an `old` one on another plane."""
        number = old.id if old else self._store.new_id()
        seen = self._blank(number, proposal.mask, crossing)
        surface = seen.surface
        surface.confidence = proposal.confidence
        surface.votes = proposal.confidence**2
        surface.source = proposal.range_source
        if old is not None:
            self._store.remove(old)
            del self._seen[old]
            self._own[surface] = self._own.pop(old)
            self._detections = [(surface if s is old else s, p) for s, p in self._detections]
            surface.is_stored = old.is_stored
            surface.detections = old.detections
        self._store.add(surface)
        self._seen[surface] = seen
        self._own[surface].append(proposal)
        surface.anchor(self._store.odometer)
        if proposal.is_fitted:
            self._refine(seen, proposal, crossing)
        # It has no cells yet, and the view's other proposals must find it.
        self._seen[surface].glass = proposal.mask
        return surface

    def _blank(self, number: int, mask: Array, crossing: Crossing) -> Projection:
        """A surface without glass on a plane, around a coarse mask."""
        points = crossing.points(np.flatnonzero(mask))
        normal = np.array(crossing.plane.normal, float)
        to_camera = pose_on(points.mean(axis=0), normal, -self._found.level.down)
        flat = flattened(points, to_camera)[:, :2]
        outline = rectangle(np.array([flat.min(axis=0), flat.max(axis=0)]))
        pose = self._pose.matrix @ to_camera
        grid = OccupancyGrid.around(outline)
        surface = Surface(number, self._pose.frame, pose, grid, outline, SurfaceState.CANDIDATE)
        return Projection(surface, to_camera, self._view, LEAST_SLACK)

    def _observe(self, seen: Projection, own: list[Proposal]) -> None:
        surface = seen.surface
        with np.errstate(invalid="ignore"):
            usable = ~(self._nearest < seen.depth * (1 - 2 * LEAST_SLACK)) & (seen.depth < FARTHEST)
        if seen.is_from_behind:
            if self._view.is_clear:
                explained = self._found.mask_of(self._found.items, *Source)
                sensor_model.add_view_from_behind(seen, usable & ~dilated(explained, 2))
            return
        if not own and not surface.has_plane:
            return
        update = SurfaceUpdate(self._store, self._pose, self._found, seen, own)
        update.run(usable)
        self._refused[surface] = update.refused
        self.matches.judgements += update.judgements
        self.matches.is_in_doubt |= update.is_in_doubt
        if update.is_detected:
            self.proposed.add(surface)
        if not surface.has_plane:
            self._face_camera(seen, own[-1])

    def _face_camera(self, seen: Projection, proposal: Proposal) -> None:
        """It was judged on a guess at its plane, but is carried at the depth of its rim."""
        assert proposal.rim is not None
        surface = seen.surface
        carried = self._blank(surface.id, proposal.mask, Crossing(proposal.rim, self._view))
        surface.pose = carried.surface.pose
        surface.grid = carried.surface.grid
        surface.outline = carried.surface.outline
        facing = Projection(surface, carried.to_camera, self._view)
        sensor_model.add_view(
            facing, proposal.mask, ~self._nothing, self._found.level, proposal.mask
        )

    def _report(self, surface: Surface | None, proposal: Proposal) -> None:
        sighting = proposal.sighting
        if sighting is None:
            return
        if surface is None or surface.is_solid:
            self.matches.sightings.append((surface, self._without_refused(surface, sighting)))
        elif surface.chances.opening > surface.chances.solid:
            self._reject(proposal, DOORWAY)
        elif sighting.source is RangeSource.PLANE:
            self.matches.sightings.append((None, sighting.as_measured()))
        else:
            self._reject(proposal, UNBROKEN)

    def _without_refused(self, surface: Surface | None, sighting: Sighting) -> Sighting:
        if surface is None or not (refused := self._refused.get(surface, self._nothing)).any():
            return sighting
        window = sighting.region.window
        inside = sighting.region.inside & ~self._view.enlarged(dilated(refused))[window]
        return replace(sighting, region=Region(window, inside))

    def _reject(self, proposal: Proposal, reason: str) -> None:
        if sighting := proposal.sighting:
            self.matches.rejections.append(Rejection(sighting.region, reason, sighting.probability))
