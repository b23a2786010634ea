"""Occupancy grids from a survey's beams, and a user's own map without its phantom rooms."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import Kind
from mirror_perception.core.patches import Patches
from mirror_perception.correction.keepout import FREE, OCCUPIED, UNKNOWN, GridLayout, keepout_grid
from mirror_perception.correction.lidar import BeamCaster
from mirror_perception.mapping.barrier import Barrier
from mirror_perception.mapping.view import dilated
from mirror_perception.survey.rays import RayBundle

_OCCUPIED_SHARE, _FEWEST_HITS = 0.2, 2
_BLUR, _SPECK = 0.15, 0.5
"""Metres by which two drives' phantoms may differ, and square metres of a leftover."""


@dataclass(frozen=True, eq=False)
class FloorMap:
    """int8 grids, as in nav_msgs/OccupancyGrid."""

    layout: GridLayout
    raw: Array
    corrected: Array
    """From the same beams, ended on the mirrors."""
    phantom: Array
    """From what those beams seemed to show beyond the mirrors."""

    @classmethod
    def of(
        cls,
        bundles: Sequence[RayBundle],
        barriers: Sequence[Barrier],
        layout: GridLayout | None = None,
    ) -> "FloorMap":
        # What is seen through clear glass is really there.
        caster = BeamCaster([each for each in barriers if each.kind is not Kind.GLASS])
        layout = layout or GridLayout.around(_extent(bundles, barriers))
        raw, corrected, phantom = (_Counts(layout) for _ in range(3))
        for bundle in tqdm(bundles, "Drawing", unit="scan", leave=False):
            beams, lengths = bundle.beams()
            hits = np.fmin(caster.first_hits(beams, lengths), lengths)
            ends, stops = (beams.origins + beams.directions * r[:, None] for r in (lengths, hits))
            raw.add(beams.origins, ends)
            corrected.add(beams.origins, stops)
            phantom.add(stops[hits < lengths], ends[hits < lengths])
        return cls(layout, raw.cells(), corrected.cells(), phantom.cells(1))

    def agreement(self, cells: Array) -> float:
        """The share of the obstacles that were seen which a map of this layout has too."""
        seen, reach = self.corrected == OCCUPIED, round(_BLUR / self.layout.resolution)
        return float(dilated(cells == OCCUPIED, max(reach, 1))[seen].mean()) if seen.any() else 0.0

    def cleaned(
        self, cells: Array, barriers: Sequence[Barrier], path: Array, height: float
    ) -> Array:
        """A map of this layout, with the surfaces as walls. Behind a mirror it keeps what the
        survey saw directly, and loses what the survey saw only in the mirror."""
        layout, is_seen = self.layout, self.corrected != UNKNOWN
        reach = max(round(_BLUR / layout.resolution), 1)
        swept, ghosts = (
            dilated(each, reach) for each in (self.phantom != UNKNOWN, self.phantom == OCCUPIED)
        )
        near_real = dilated(self.corrected == OCCUPIED, reach)
        is_wall = cells == OCCUPIED
        false = swept & ~is_seen & np.where(is_wall, ghosts & ~near_real, True)
        mirrors = [each for each in barriers if each.kind is not Kind.GLASS]
        walls, glass = (
            keepout_grid(each, height, layout)[1] == OCCUPIED for each in (barriers, mirrors)
        )
        columns, rows = np.rint(layout.cells(path)).astype(int).T
        visited = np.zeros(layout.shape, bool)
        visited[rows.clip(0, layout.shape[0] - 1), columns.clip(0, layout.shape[1] - 1)] = True
        before, after = (
            Patches((cells == FREE) & ~closed).touching(visited)
            for closed in (np.False_, dilated(glass, reach))
        )
        cut_off = before & ~after & ~is_seen
        false |= dilated(cut_off) & ~is_seen & ~dilated(after) & ~near_real

        result = np.where(false, np.int8(UNKNOWN), cells)
        # A phantom's walls stand in real rooms, and its beams wear real walls away.
        result[is_wall & ghosts & ~near_real & (self.corrected == FREE)] = FREE
        result[~is_wall & swept & (self.corrected == OCCUPIED)] = OCCUPIED
        islands = Patches(result != UNKNOWN)
        specks = ~islands.larger_than(_SPECK / layout.resolution**2) & islands.touching(
            dilated(false)
        )
        result[specks & ~is_seen] = UNKNOWN
        result[walls] = OCCUPIED
        return result


class _Counts:
    def __init__(self, layout: GridLayout) -> None:
        self._layout = layout
        self._passes, self._hits = np.zeros((2, *layout.shape), np.uint16)

    def add(self, starts: Array, ends: Array) -> None:
        """A cell counts once for each bundle."""
        lines = np.rint(self._layout.cells(np.stack([starts, ends], axis=1))).astype(np.int32)
        if not len(lines):
            return
        low = lines.min(axis=(0, 1)).clip(0, self._layout.shape[::-1])
        high = (lines.max(axis=(0, 1)) + 1).clip(0, self._layout.shape[::-1])
        if (high > low).all():
            window, lines = (
                np.s_[low[1] : high[1], low[0] : high[0]],
                (lines - low).astype(np.int32),
            )
            for counts, part in ((self._passes, lines), (self._hits, lines[:, [1, 1]])):
                drawn = cv2.polylines(
                    np.zeros(counts[window].shape, np.uint16), list(part.copy()), False, (1,)
                )
                counts[window] = cv2.add(counts[window], drawn)

    def cells(self, fewest_hits: int = _FEWEST_HITS) -> Array:
        is_hit = self._hits >= np.minimum(fewest_hits, self._passes).clip(1)
        kinds = [is_hit & (self._hits >= _OCCUPIED_SHARE * self._passes), self._passes > 0]
        return np.select(kinds, [OCCUPIED, FREE], UNKNOWN).astype(np.int8)


def _extent(bundles: Sequence[RayBundle], barriers: Sequence[Barrier]) -> Array:
    points = [each.corners for each in barriers]
    for bundle in bundles:
        beams, lengths = bundle.beams()
        ends = np.vstack([bundle.pose[:3, 3], beams.origins + beams.directions * lengths[:, None]])
        points.append(np.array([ends.min(axis=0), ends.max(axis=0)]))
    return np.vstack(points)
