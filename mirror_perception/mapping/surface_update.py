"""Adds what one view shows of one surface to its cells and its evidence, and classifies it."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import Kind, SurfaceState
from mirror_perception.core.pose import Pose, transformed
from mirror_perception.mapping import cues, sensor_model, states
from mirror_perception.mapping.alignment import measure_wall
from mirror_perception.mapping.evidence import Cue, Evidence
from mirror_perception.mapping.grid import UNKNOWN
from mirror_perception.mapping.projection import Projection
from mirror_perception.mapping.proposals import Proposal, Proposals, Source
from mirror_perception.mapping.store import SurfaceStore
from mirror_perception.mapping.symmetry import Twins
from mirror_perception.mapping.view import dilated, opened, sample_of

_LEAST_QUALITY = 0.05
"""A poorer view of a surface is used only if it has a proposal for it."""
_IN_DOUBT = 0.95
"""A surface that keeps less than this share of its glass is looked at again."""
_SMALLEST_GROWTH = 30
"""Coarse pixels. Less is the play of an edge."""


@dataclass(frozen=True, eq=False)
class Judgement:
    """What the classifier was asked about."""

    seen: Projection
    region: Array
    """bool, at the coarse size."""
    latest: Evidence
    """Of this view."""
    total: Evidence
    """With that of earlier views."""


class SurfaceUpdate:
    def __init__(
        self,
        store: SurfaceStore,
        pose: Pose,
        found: Proposals,
        seen: Projection,
        own: list[Proposal],
    ) -> None:
        """`own` are those of the view's proposals that are of this surface."""
        self._store = store
        self._pose = pose
        self._found = found
        self._seen = seen
        self._surface = seen.surface
        self._own = own
        self._proposed = found.mask_of(own, *Source)
        self.is_detected = any(each.source is Source.NETWORK for each in own)
        self.judgements = list[Judgement]()
        self.refused = np.zeros_like(seen.glass)
        """The coarse pixels of its proposals that are no part of it."""
        self.is_in_doubt = False
        """Whether more views like this one could confirm it, or end it."""

    def run(self, usable: Array) -> None:
        """`usable` are the coarse pixels that no nearer surface covers."""
        seen = self._seen
        surface = self._surface
        level = self._found.level
        usable = (usable | self._proposed) & np.isfinite(seen.depth)
        has_record = surface.is_solid or surface.chances.barrier > states.LIKELY
        growth = list[tuple[Array, float | None]]()
        beyond = np.zeros_like(usable)
        if has_record and surface.has_plane:
            growth += self._growth(usable)
            # Untested, only a detection may move an edge, and not far.
            edge = dilated(seen.glass, 2) & self._found.mask_of(self._own, Source.NETWORK)
            beyond |= self._proposed & seen.behind_or_missing & ~seen.glass & ~edge
            beyond = np.any([beyond, *(mask for mask, _ in growth)], axis=0)
        if surface.is_confirmed:
            usable &= seen.is_sharp
        region = usable & (seen.glass | self._proposed) & ~beyond
        quality = cues.quality_of(seen, region)
        if not self._own and not growth and quality < _LEAST_QUALITY:
            return

        state = surface.state
        trust = surface.trust
        area = surface.grid.area
        if level.floor is not None:
            surface.floor = -float(level.heights(seen.to_camera[:3, 3]))
        marked = self._proposed
        if surface.is_confirmed:
            # A pane that has been slid open is as much a hole as it was.
            marked = self._found.mask_of(self._own, Source.NETWORK, Source.FAINT)
        sensor_model.add_view(seen, marked, usable & ~beyond, level, spared=self._proposed)
        for mask, chance in growth:
            sensor_model.add_growth(seen, mask & usable, chance)
        latest, twins = self._measure(region, quality)
        if twins is not None and surface.is_confirmed and surface.kind is Kind.MIRROR:
            sensor_model.add_twins(surface, twins, quality)
        states.weigh(surface, latest, self.is_detected, self._store.classifier)
        self.judgements.append(Judgement(seen, region, latest, surface.evidence))
        self._record(region)
        if state is SurfaceState.CONFIRMED:
            self.is_in_doubt |= surface.trust < trust or surface.grid.area < _IN_DOUBT * area
        else:
            self.is_in_doubt |= states.is_undecided(surface, latest, self.is_detected)

    def _growth(self, usable: Array) -> Iterator[tuple[Array, float | None]]:
        """Each piece that might extend its glass, with the chance that it does, if that is known.
        A door beside a mirror can be in one mask with it, and makes one hole with it."""
        seen = self._seen
        beyond = self._proposed
        if self._surface.is_confirmed:
            beyond = beyond | (usable & seen.extended & (seen.labels == UNKNOWN))
        beyond = beyond & seen.behind_or_missing & ~seen.glass & ~seen.too_near
        cores = opened(beyond & seen.passes & ~dilated(seen.glass))
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(cores.view(np.uint8), None)
        for number in 1 + np.flatnonzero(boxes[1:, cv2.CC_STAT_AREA] > _SMALLEST_GROWTH):
            mask = dilated(labels == number, 2) & beyond
            evidence = self._measure(mask, cues.quality_of(seen, mask))[0]
            evidence.add(Cue.ADJOINS_MIRROR, self._surface.is_confirmed)
            self.judgements.append(Judgement(seen, mask, evidence, evidence))
            chances = self._store.classifier(evidence)
            if chances.at_first_sight < states.LIKELY:
                self.refused |= mask
            is_unproven = self._surface.is_confirmed and not states.is_supported(evidence, True)
            is_undecided = is_unproven and chances.barrier > states.LIKELY
            yield mask, None if is_undecided else chances.barrier

    def _measure(self, region: Array, quality: float) -> tuple[Evidence, Twins | None]:
        """The evidence of a region, and the twins of what is seen in it."""
        seen = self._seen
        evidence = cues.measure(seen, region, self._own, self._found)
        twins = self._add_symmetry(evidence, region) if self._surface.has_plane else None
        return evidence.scaled(quality), twins

    def _add_symmetry(self, evidence: Evidence, region: Array) -> Twins:
        seen = self._seen
        coarse = seen.view.coarse
        pixels = sample_of(region & seen.through, cues.SAMPLES, self._store.views)
        to_world = self._pose.matrix
        readings = transformed(coarse.rays(pixels) * coarse.metres.take(pixels)[:, None], to_world)
        twins = Twins.of(
            readings, to_world[:3, 3], to_world @ seen.to_camera, self._store.keyframes
        )

        # Any upright plane mirrors the floor onto itself, so only its colours can tell.
        above_floor = twins[~self._found.level.on_floor.take(pixels)]
        cues.add_twins(evidence, above_floor, Cue.TWINS_IN_ROOM, Cue.MISSING_IN_ROOM)
        cues.add_colors(evidence, twins, coarse.blurred.reshape(-1, 3)[pixels])
        return above_floor

    def _record(self, region: Array) -> None:
        """What casting, alignment and the review need to know of it."""
        seen = self._seen
        surface = self._surface
        coarse = seen.view.coarse
        surface.seen_at = self._store.views
        if self._own:
            surface.add_viewpoint(self._pose.position)
        if not self._own or not surface.is_solid or not region.any():
            return
        glass = region & seen.behind_or_missing
        if self.is_detected:
            # Whoever stands too near to be read is a hole too, but is not detected.
            glass &= self._found.mask_of(self._own, Source.NETWORK)
        else:
            glass &= ~seen.too_near
        if (glass & coarse.inner).any():
            glass &= coarse.inner
        if glass.any():
            surface.holes = max(surface.holes or 0.0, float(coarse.wide_holes[glass].mean()))
        wall = measure_wall(surface, seen.to_camera, seen.view) if surface.has_plane else None
        if wall is not None:
            surface.wall = wall
