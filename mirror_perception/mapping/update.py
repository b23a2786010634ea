"""Writes one segmented view into the map: the rules that move surfaces between their states."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import (
    DOORWAY,
    IN_OPENING,
    LOWEST_SILL,
    Kind,
    RangeSource,
    Rejection,
    Sighting,
    SurfaceState,
)
from mirror_perception.core.plane import Plane
from mirror_perception.core.pose import Pose, rigid
from mirror_perception.fitting.locate import Detections
from mirror_perception.mapping import association, evidence
from mirror_perception.mapping.grid import OccupancyGrid
from mirror_perception.mapping.projection import FARTHEST, SURE_RANGE, Projection
from mirror_perception.mapping.store import SurfaceStore
from mirror_perception.mapping.surface import Surface, flattened, pose_on
from mirror_perception.mapping.view import View, dilated

_CONFIRMED_AT = 0.24
"""Seconds of support: three sure detections at 10 Hz."""
_FAINT_SUPPORT = 0.05
"""Of a faint detection from a new viewpoint."""
_LIFETIMES = {SurfaceState.CANDIDATE: 10.0, SurfaceState.TENTATIVE: 1.0}
_LEAST_STEPPED = 0.45
_WELL_HELD, _SURE = 0.8, 0.9
_NOMINAL_RANGE = 3.0
"""Metres at which a direction is carried from frame to frame. It is never published."""


@dataclass(eq=False)
class Matches:
    """What became of a view's own detections."""

    sightings: list[tuple[Surface | None, Sighting]] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    is_in_doubt: bool = False
    """Whether more views like this one could confirm a surface, or end one."""


class Update:
    def __init__(
        self, store: SurfaceStore, view: View, pose: Pose, seen: list[Projection], seconds: float
    ) -> None:
        """`seen` are the surfaces that may be in the view, already aligned with its depth."""
        self._store, self._view, self._pose, self._seconds = store, view, pose, seconds
        self._seen = {each.surface: each for each in seen}
        self._openings = [each for each in seen if each.surface.kind is Kind.OPENING]
        nothing = np.zeros(view.coarse.metres.shape, bool)
        self._found = dict.fromkeys(self._seen, nothing)
        self._refuted = dict.fromkeys(self._seen, nothing)
        self.matches, self.refound = Matches(), set[Surface]()
        self._rivals: dict[Surface, Surface] = {}
        """For each candidate that a sure detection showed, the solid surface that holds it back."""

    def take(self, detections: Detections, faint: Sequence[Sighting]) -> None:
        supports = {surface: surface.support for surface in self._seen}
        for sighting in detections.sightings:
            self._take(sighting)
        for sighting in faint:
            self._take_faint(sighting)
        for rejection in (each for each in detections.rejections if each.reason == DOORWAY):
            mask = self._view.coarse.mask_of(rejection.region, self._view.camera)
            self._refuted = {surface: old | mask for surface, old in self._refuted.items()}
        for surface, seen in self._seen.items():
            if surface.is_declared or surface.state is SurfaceState.OPEN or seen.is_from_behind:
                continue
            if surface in self._found and surface.has_plane and self._view.is_clear:
                refuted = self._refuted[surface]
                is_denied = evidence.weigh_against(
                    seen, self._found[surface], refuted, self._seconds
                )
                self.matches.is_in_doubt |= is_denied
            if surface.state in _LIFETIMES:
                is_missed = surface.is_solid and surface not in self.refound
                self.matches.is_in_doubt |= is_missed or surface.support > supports.get(surface, -1)
            is_growing = surface.state is SurfaceState.CONFIRMED and not surface.is_surveyed
            if is_growing and surface not in self.refound:
                evidence.add_reflections(seen)
            self._store.settle(surface)

    def hand_over(self) -> None:
        """A surface that this view has ended gives way to the fit that dissented from it."""
        for candidate, rival in self._rivals.items():
            if rival not in self._store or not rival.is_solid:
                self._promote(candidate)

    def _promote(self, surface: Surface) -> None:
        if surface.state is SurfaceState.CANDIDATE and surface in self._store:
            surface.state = SurfaceState.TENTATIVE
            surface.lifetime = min(surface.lifetime, _LIFETIMES[surface.state])
            self._store.changed(surface)

    def _take(self, sighting: Sighting) -> None:
        mask = self._view.coarse.mask_of(sighting.region, self._view.camera)
        allowed = mask & ~association.in_opening(self._depth_of(sighting), self._openings)
        if allowed.sum() < 0.5 * mask.sum():
            self.matches.rejections.append(
                Rejection(sighting.region, IN_OPENING, sighting.probability)
            )
        elif sighting.limit is None or not mask.any():
            self.matches.sightings.append((None, sighting))
        elif seen := association.match(sighting, allowed, list(self._seen.values())):
            self.matches.sightings.append((self._hit(seen, sighting, allowed), sighting))
        else:
            self.matches.sightings.append((self._add_or_dissent(sighting, allowed), sighting))

    def _take_faint(self, sighting: Sighting) -> None:
        mask = self._view.coarse.mask_of(sighting.region, self._view.camera)
        self._found = {surface: old | mask for surface, old in self._found.items()}
        mask &= ~association.in_opening(self._depth_of(sighting), self._openings)
        is_fitted = sighting.mirror.plane is not None and sighting.limit is not None
        if not is_fitted or not mask.any() or not _is_framed(sighting):
            return
        seen = association.match(sighting, mask, list(self._seen.values()))
        if seen is None and not self._solid_under(mask):
            self._add(sighting, mask, SurfaceState.CANDIDATE, _FAINT_SUPPORT)
        elif seen is not None and seen.surface.state in _LIFETIMES:
            support = _FAINT_SUPPORT * evidence.is_new_viewpoint(seen)
            self._grow(seen, sighting, mask, support)

    def _hit(self, seen: Projection, sighting: Sighting, mask: Array) -> Surface | None:
        """Returns the surface whose plane corrects the sighting's pixels, if any does."""
        surface = seen.surface
        if not surface.has_plane:
            return self._add(sighting, mask, SurfaceState.TENTATIVE, 0.0, replaces=surface)
        if surface.is_declared or sighting.mirror.plane is None:
            self._note(surface, mask, sighting)
            return surface if surface.is_solid else self._add_or_dissent(sighting, mask)
        if surface.is_stored and association.overlap(mask, seen.glass) > 0.5:
            self._store.verify()
        if surface.is_surveyed and surface.is_solid:
            self._note(surface, mask, sighting)
            return surface
        if surface.state is SurfaceState.OPEN:
            return self._add(
                sighting, mask, SurfaceState.TENTATIVE, self._support(sighting), surface
            )
        self._grow(seen, sighting, mask, self._support(sighting))
        if surface.state is SurfaceState.CANDIDATE and (
            rival := self._rival(sighting, mask, surface)
        ):
            self._rivals[surface] = rival
            return rival
        self._promote(surface)
        return surface

    def _add_or_dissent(self, sighting: Sighting, mask: Array) -> Surface | None:
        """One fit can be wrong. Until several agree, the plane that is known holds."""
        rival, support = self._rival(sighting, mask), self._support(sighting)
        planeless = (each.surface for each in self._solid_under(mask) if not each.surface.has_plane)
        state = SurfaceState.CANDIDATE if rival else SurfaceState.TENTATIVE
        added = self._add(sighting, mask, state, support, next(planeless, None))
        if rival and added:
            self._rivals[added] = rival
        return rival or added

    def _rival(self, sighting: Sighting, mask: Array, own: Surface | None = None) -> Surface | None:
        """A solid surface of the same outline on another plane. A sure fit before it has none: it
        may be another mirror, and the nearer error is the safer one."""
        depth, is_sure = self._depth_of(sighting), sighting.mirror.confidence > _SURE
        for seen in self._solid_under(mask):
            surface, both = seen.surface, mask & seen.glass
            if surface is own or not surface.has_plane or sighting.mirror.plane is None:
                continue
            is_before = np.mean(depth[both] < 0.8 * seen.depth[both]) > 0.5
            if not (is_sure and is_before) and association.has_same_outline(mask, seen):
                return surface
        return None

    def _grow(self, seen: Projection, sighting: Sighting, mask: Array, support: float) -> None:
        surface = seen.surface
        slide = rigid((0, 0, 0), (association.displacement(sighting, mask, seen), 0, 0))
        surface.pose = self._pose.matrix @ seen.to_camera @ slide
        to_camera = evidence.refine_plane(surface, seen.to_camera @ slide, sighting, seen.slack)
        surface.anchor(self._store.odometer)
        self._seen[surface] = Projection(surface, to_camera, self._view, seen.slack)
        evidence.add_glass(self._seen[surface], mask, self._seconds)
        surface.support += support
        self._note(surface, mask, sighting)
        if surface.support >= _CONFIRMED_AT and surface.state is not SurfaceState.CONFIRMED:
            evidence.confirm(surface)

    def _add(
        self,
        sighting: Sighting,
        mask: Array,
        state: SurfaceState,
        support: float,
        replaces: Surface | None = None,
    ) -> Surface | None:
        view, mirror = self._view, sighting.mirror
        if replaces is not None:
            self._store.remove(replaces)
            del self._seen[replaces]
        plane = mirror.plane or Plane((0, 0, -1), float(np.nanmin(self._depth_of(sighting))))
        points = plane.points_along(view.camera.rays(*sighting.region.corners()))
        if len(points) < 3 or points[:, 2].min() > FARTHEST:
            return None
        # A world frame has z up. An epoch's frame is the camera's, where that is ahead.
        up = self._pose.matrix[2, :3] if self._pose.epoch is None else np.array([0, -1.0, 0])
        points = points[points[:, 2] <= FARTHEST]
        to_camera = pose_on(points.mean(axis=0), np.array(plane.normal, float), up)
        outline = flattened(points, to_camera)[:, :2]
        surface = Surface(
            replaces.id if replaces else self._store.new_id(),
            self._pose.frame,
            self._pose.matrix @ to_camera,
            OccupancyGrid.around(outline),
            outline,
            state,
            confidence=mirror.confidence,
            source=sighting.source,
            support=support,
            is_stored=replaces is not None and replaces.is_stored,
        )
        if surface.has_plane:
            to_camera = evidence.refine_plane(surface, to_camera, sighting, 0.05)
        surface.anchor(self._store.odometer)
        evidence.add_glass(Projection(surface, to_camera, view), mask, self._seconds)
        self._seen[surface] = Projection(surface, to_camera, view, 0.05)
        self._store.add(surface)
        self._note(surface, mask, sighting)
        return surface

    def _note(self, surface: Surface, mask: Array, sighting: Sighting) -> None:
        """What a detection means for its own surface's lifetime, and for the others in view."""
        self.refound.add(surface)
        if surface.state in _LIFETIMES:
            # A new one that the depth does not bear out lasts only until the next result.
            is_doubtful = surface not in self._found and not _is_framed(sighting)
            surface.lifetime = _LIFETIMES[surface.state] * (not is_doubtful)
        depth = self._seen[surface].depth
        for other in [each for each in self._found if each in self._seen]:
            seen = self._seen[other]
            with np.errstate(invalid="ignore"):
                seen_through = np.mean(depth[mask] > 1.04 * seen.depth[mask]) > 0.5
            is_other_fit = association.has_same_outline(mask, seen) and seen.surface.has_plane
            # A surface behind the glass is hidden, and not gone, unless it is the same one.
            is_far_behind = np.mean(depth[mask] < 0.7 * seen.depth[mask]) > 0.5
            refutes = other is not surface and sighting.mirror.plane is not None
            if refutes and (seen_through or (is_other_fit and not is_far_behind)):
                self._refuted[other] = self._refuted[other] | mask
            else:
                self._found[other] = self._found[other] | dilated(mask)

    def _solid_under(self, mask: Array) -> list[Projection]:
        solid = (each for each in self._seen.values() if each.surface.is_solid)
        return [each for each in solid if association.overlap(mask, each.glass) > 0.3]

    def _support(self, sighting: Sighting) -> float:
        mirror = sighting.mirror
        is_near = mirror.plane is not None and mirror.outline[:, 2].min(initial=np.inf) < SURE_RANGE
        if not is_near or self._may_be_doorway(sighting):
            return 0.0
        return self._seconds * mirror.confidence * (1 if _is_framed(sighting) else 0.3)

    def _may_be_doorway(self, sighting: Sighting) -> bool:
        """At a glance a doorway shows little but its jamb, and no such view could refute it."""
        mirror, mount = sighting.mirror, self._view.mount
        if mount is None or mount.height is None or mirror.plane is None:
            return False
        facing = mirror.plane.distance / np.linalg.norm(mirror.outline, axis=1).min()
        sill = mount.height + (mirror.outline @ mount.rotation[2]).min()
        return bool(facing < evidence.LEAST_FACING and sill < LOWEST_SILL)

    def _depth_of(self, sighting: Sighting) -> Array:
        """Coarse: of its plane, or else of its rim."""
        camera, mirror = self._view.coarse.camera, sighting.mirror
        if mirror.plane is not None:
            return mirror.plane.depth_in(camera, np.s_[:, :])
        has_range = sighting.source is not RangeSource.NOTHING
        depth = mirror.outline[0, 2] if has_range else _NOMINAL_RANGE
        return np.full(camera.size[::-1], depth, np.float32)


def _is_framed(sighting: Sighting) -> bool:
    """Whether the depth bears the mask's border out: as an edge, or as the rim of one plane."""
    return sighting.stepped >= _LEAST_STEPPED or sighting.mirror.confidence > _WELL_HELD
