"""The surfaces of a map: their ids, their index, and what of them belongs in the map file."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import Kind, SurfaceState
from mirror_perception.mapping import panes, states
from mirror_perception.mapping.classifier import shipped_classifier
from mirror_perception.mapping.entries import Entry, entry_of, surface_of
from mirror_perception.mapping.grid import GLASS, MARGIN, MOST_ODDS
from mirror_perception.mapping.index import SurfaceIndex, corners_of
from mirror_perception.mapping.keyframes import Keyframes
from mirror_perception.mapping.projection import FARTHEST
from mirror_perception.mapping.reflections import is_reflection
from mirror_perception.mapping.surface import LEAST_SLACK, Surface, flattened, lifted
from mirror_perception.motion.trajectory import Trajectory

_SAME_PLACE = 0.3
"""Metres between two planes."""
_COVERED = 0.7
"""The share of a surface that must lie in another, to be the same."""


class SurfaceStore:
    def __init__(self, frame: str, keyframes: int) -> None:
        """It keeps at most `keyframes`, and as many candidates."""
        self.frame = frame
        self.trajectory = Trajectory()
        self.keyframes = Keyframes(keyframes)
        self.classifier = shipped_classifier()
        self._most_candidates = keyframes
        self.views = 0
        """That have been taken in."""
        self.revision = 0
        """Rises with every change to a listed surface."""
        self.is_verified = False
        """Whether a stored surface has been found where the file has it. Until then the
        localisation may be wrong, and nothing seen under it changes a stored surface's entry."""
        self._surfaces: dict[int, Surface] = {}
        self._listed = set[int]()
        self._confirmed = set[int]()
        self._corners: dict[int, Array] = {}
        self._indexes: dict[tuple[str, bool], SurfaceIndex] = {}
        self._entries: dict[int, Entry] = {}
        """Of confirmed surfaces that have not changed since."""
        self._stored: dict[int, Entry] = {}
        """The entries of stored surfaces, as the file has them."""
        self._surveyed: dict[int, Entry] = {}
        """A survey's entries. A person may have reviewed them, so they are never rewritten."""
        self._saved = set[int]()
        """The ids that are in the file."""
        self._declared: list[tuple[Entry, Surface]] = []
        self._last_id = 0

    def __iter__(self) -> Iterator[Surface]:
        return iter(list(self._surfaces.values()))

    def __len__(self) -> int:
        """Of the listed surfaces."""
        return len(self._listed)

    def __contains__(self, surface: Surface) -> bool:
        return self._surfaces.get(surface.id) is surface

    @property
    def odometer(self) -> float:
        return self.trajectory.odometer

    def index(self, frame: str, *, unlisted: bool = False) -> SurfaceIndex:
        """With `unlisted`, it has the candidates too."""
        if (frame, unlisted) not in self._indexes:
            surfaces = [s for s in self if s.frame == frame and (unlisted or s.is_listed)]
            corners = np.array([self._corners[each.id] for each in surfaces])
            self._indexes[frame, unlisted] = SurfaceIndex(surfaces, corners)
        return self._indexes[frame, unlisted]

    def new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def add(self, surface: Surface) -> None:
        self._surfaces[surface.id] = surface
        self.changed(surface)

    def remove(self, surface: Surface) -> None:
        if surface in self:
            self.changed(surface)
            del self._surfaces[surface.id], self._corners[surface.id]
            self._listed.discard(surface.id)
            self._confirmed.discard(surface.id)

    def remove_frame(self, frame: str) -> None:
        for surface in self.index(frame, unlisted=True).surfaces:
            self.remove(surface)

    def changed(self, surface: Surface) -> None:
        self._corners[surface.id] = corners_of(
            surface, LEAST_SLACK if surface.is_declared else MARGIN
        )
        self._entries.pop(surface.id, None)
        self._indexes = {}
        self.revision += surface.is_listed or surface.id in self._listed
        surface.revision = self.revision
        for ids, holds in (
            (self._listed, surface.is_listed),
            (self._confirmed, surface.is_confirmed),
        ):
            (ids.add if holds else ids.discard)(surface.id)

    def settle(self, surface: Surface) -> None:
        """Draws the consequences of a change to a found surface's grid or state."""
        if surface not in self:
            return
        near = self.index(surface.frame).near(surface.pose[:3, 3], _reach_of(surface))
        for other in (each for each in near if _outranks(each, surface)):
            _yield_to(other, surface)
        if (others := panes.split(surface)) is None:
            self._retire(surface)
            return
        is_news = surface.is_confirmed and surface.id not in self._confirmed
        self.changed(surface)
        for other in others:
            other.id = self.new_id()
            self.add(other)
        if is_news:
            self.drop_reflections(surface)
        for other in near:
            pair = surface, other
            is_sound = all(each in self and each.is_confirmed for each in pair)
            if other is not surface and is_sound and panes.are_one(*pair):
                surface = self._merge(*pair)

    def drop_reflections(self, around: Surface) -> None:
        """Of the surfaces near one, those that were only ever seen in a mirror."""
        near = self.index(around.frame, unlisted=True).near(around.pose[:3, 3], FARTHEST / 2)
        mirrors = [each for each in near if each.kind is Kind.MIRROR and each.is_confirmed]
        for surface in near:
            suspects = mirrors if surface is around else {around}.intersection(mirrors)
            if not surface.is_stored and is_reflection(surface, suspects):
                self.remove(surface)

    def age(self, seconds: float, rates: Mapping[Surface, float]) -> None:
        """`rates` are for those that do not age in full."""
        for surface in self:
            if surface.state in (SurfaceState.TENTATIVE, SurfaceState.OPEN):
                surface.lifetime -= seconds * rates.get(surface, 1)
                if surface.lifetime < -1e-6:
                    surface.state = SurfaceState.CANDIDATE
                    self.changed(surface)
        candidates = [each for each in self if not each.is_listed]
        candidates.sort(key=lambda each: (not each.has_plane, -each.seen_at))
        for number, surface in enumerate(candidates):
            if number >= self._most_candidates or not surface.has_plane:
                self.remove(surface)

    def verify(self) -> None:
        self.is_verified = True

    def doubt_localisation(self) -> None:
        """After a jump that no drift explains. What was seen of stored surfaces under a pose that
        was never verified is undone, and what was verified is kept from the new pose."""
        if self.is_verified:
            self._stored = self.entries()
        for number, entry in self._stored.items():
            if self.is_verified:
                self._surfaces[number].is_stored = True
            elif number not in self._surfaces or self._surfaces[number].is_stored:
                self.add(surface_of(entry, number, self.frame))
        self.is_verified = False

    def entries(self) -> dict[int, Entry]:
        """The found surfaces that the map file should hold, by id."""
        entries = {} if self.is_verified else dict(self._stored)
        for surface in self:
            is_saved = surface.state is SurfaceState.CONFIRMED and surface.frame == self.frame
            if is_saved and (self.is_verified or not surface.is_stored):
                entries[surface.id] = self._entries.get(surface.id) or entry_of(surface)
                self._entries[surface.id] = entries[surface.id]
        return {number: self._surveyed.get(number, entry) for number, entry in entries.items()}

    def take_found(self, number: int, entry: Entry | None, *, is_ours: bool = False) -> None:
        """From the map file; None if it has lost the entry. `is_ours`: this map wrote it."""
        self._last_id, present = max(self._last_id, number), self._surfaces.get(number)
        was_saved, was_stored = number in self._saved, self._stored.pop(number, None) is not None
        (self._saved.discard if entry is None else self._saved.add)(number)
        if entry is not None and (was_stored or not is_ours):
            self._stored[number] = entry
        self._surveyed.pop(number, None)
        if entry is not None and entry.is_from_survey:
            self._surveyed[number] = entry
        if is_ours:
            return
        if present is not None:
            self.remove(present)
            if not was_saved:
                # Another node has given the same id to a surface of its own.
                present.id = self.new_id()
                self.add(present)
        if entry is not None:
            self.add(surface_of(entry, number, self.frame))

    @property
    def declared(self) -> list[Entry]:
        return [entry for entry, _ in self._declared]

    def take_declared(self, entries: Sequence[Entry]) -> None:
        """All of them. Those that are as they were keep their ids."""
        earlier = dict(self._declared)
        self._declared = []
        for entry in dict.fromkeys(entries):
            if (surface := earlier.pop(entry, None)) is None:
                self.add(surface := surface_of(entry, self.new_id(), self.frame))
            self._declared.append((entry, surface))
        for surface in earlier.values():
            self.remove(surface)

    def _merge(self, first: Surface, second: Surface) -> Surface:
        """Returns the one that is left. Two entries of a survey stay two."""
        # Nodes that share a file must all keep the same one.
        kept, gone = sorted(
            (first, second),
            key=lambda s: (s.id not in self._surveyed, s.id not in self._saved, s.id),
        )
        if gone.id in self._surveyed:
            return first
        panes.absorb(kept, gone)
        self.remove(gone)
        self.changed(kept)
        return kept

    def _retire(self, surface: Surface) -> None:
        """No glass is left of it."""
        grid = surface.grid
        was_glass = grid.inside(surface.outline)
        has_opened = 2 * np.count_nonzero(grid.solid[was_glass] < 0) > was_glass.sum()
        if has_opened and surface.state in (SurfaceState.CONFIRMED, SurfaceState.OPEN):
            states.open_up(surface)
            surface.grid = grid.with_glass(was_glass, 1e-3)
            self.changed(surface)
        else:
            self.remove(surface)


def _reach_of(surface: Surface) -> float:
    return float(np.linalg.norm(surface.outline, axis=1).max()) + MARGIN


def _outranks(other: Surface, found: Surface) -> bool:
    is_same_side = other.pose[:3, 2] @ found.pose[:3, 2] > 0
    return other.is_declared or bool(other.is_confirmed and not found.is_confirmed and is_same_side)


def _yield_to(other: Surface, found: Surface) -> None:
    """Found glass gives way to what has been declared or confirmed in its place."""
    grid = found.grid
    rows, columns = np.nonzero(grid.labels == GLASS)
    if not len(rows):
        return
    points = lifted(grid.points(np.column_stack([columns, rows])), found.pose)
    u, v, gap = flattened(points, other.pose).T
    places = np.rint(other.grid.indices(np.column_stack([u, v]))).astype(int)
    across, up = places.clip(0, np.array(other.grid.shape[::-1]) - 1).T
    inside = (other.grid.labels[up, across] == GLASS) & (np.abs(gap) < _SAME_PLACE)
    if inside.mean() >= _COVERED:
        found.grid = grid.updated(-2 * MOST_ODDS, 2 * MOST_ODDS)
    elif other.kind is Kind.OPENING:
        gone = np.zeros(grid.shape, bool)
        gone[rows[inside], columns[inside]] = True
        found.grid = grid.with_glass(gone, -MOST_ODDS)
