"""The surfaces of a map: their ids, their index, and what of them belongs in the map file."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import Kind, SurfaceState
from mirror_perception.mapping import panes
from mirror_perception.mapping.entries import Entry, entry_of, surface_of
from mirror_perception.mapping.grid import GLASS, IS_FREE, IS_WALL
from mirror_perception.mapping.index import SurfaceIndex, corners_of
from mirror_perception.mapping.surface import Surface, flattened, lifted
from mirror_perception.mapping.trajectory import Trajectory

_OPEN_FOR = 600.0
"""Seconds for which a surface that has opened keeps its id."""
_NEAR_DECLARED = 0.3
_MOST_UNCONFIRMED = 64


class SurfaceStore:
    def __init__(self, frame: str) -> None:
        self.frame, self.trajectory = frame, Trajectory()
        self.revision = 0
        """Rises with every change."""
        self.is_verified = False
        """Whether a stored surface has been found where the file has it. Until then the
        localisation may be wrong, and nothing seen under it changes a stored surface's entry."""
        self._surfaces: dict[int, Surface] = {}
        self._corners: dict[int, Array] = {}
        self._indexes: dict[str, SurfaceIndex] = {}
        self._entries: dict[int, Entry] = {}
        """Of confirmed surfaces that have not changed since."""
        self._stored: dict[int, Entry] = {}
        """The entries of stored surfaces, as the file has them."""
        self._saved = set[int]()
        """The ids that are in the file."""
        self._declared: list[tuple[Entry, Surface]] = []
        self._last_id = 0

    def __iter__(self) -> Iterator[Surface]:
        return iter(list(self._surfaces.values()))

    def __len__(self) -> int:
        return len(self._surfaces)

    def __contains__(self, surface: Surface) -> bool:
        return self._surfaces.get(surface.id) is surface

    @property
    def odometer(self) -> float:
        return self.trajectory.odometer

    def index(self, frame: str) -> SurfaceIndex:
        if frame not in self._indexes:
            surfaces = [each for each in self if each.frame == frame]
            corners = np.array([self._corners[each.id] for each in surfaces])
            self._indexes[frame] = SurfaceIndex(surfaces, corners)
        return self._indexes[frame]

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

    def changed(self, surface: Surface) -> None:
        self._corners[surface.id] = corners_of(surface, 0.05 if surface.is_declared else 0.4)
        self._entries.pop(surface.id, None)
        self._indexes, self.revision = {}, self.revision + 1
        surface.revision = self.revision

    def settle(self, surface: Surface) -> None:
        """Draws the consequences of a change to a found surface's grid."""
        if surface not in self:
            return
        near = self.index(surface.frame).near(surface.pose[:3, 3], _reach_of(surface))
        for other in (each for each in near if _outranks(each, surface)):
            _yield_to(other, surface)
        if (others := panes.split(surface)) is None:
            self._retire(surface)
            return
        self.changed(surface)
        for other in others:
            other.id = self.new_id()
            self.add(other)
        for other in near:
            pair = surface, other
            is_sound = all(
                each in self and each.state is SurfaceState.CONFIRMED and not each.is_surveyed
                for each in pair
            )
            if other is not surface and is_sound and panes.are_one(*pair):
                # Nodes that share a file must all keep the same one.
                surface, gone = sorted(pair, key=lambda s: (s.id not in self._saved, s.id))
                panes.absorb(surface, gone)
                self.remove(gone)
                self.changed(surface)

    def age(self, seconds: float, rates: Mapping[Surface, float]) -> None:
        """`rates` are for those that do not age in full."""
        mortal = [each for each in self if each.lifetime < np.inf]
        for surface in mortal:
            surface.lifetime -= seconds * rates.get(surface, 1)
        unconfirmed = [each for each in mortal if each.state is not SurfaceState.OPEN]
        surplus = sorted(unconfirmed, key=lambda each: -each.support)[_MOST_UNCONFIRMED:]
        for surface in (each for each in mortal if each.lifetime < -1e-6 or each in surplus):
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
        return entries

    def take_found(self, number: int, entry: Entry | None, *, is_ours: bool = False) -> None:
        """From the map file; None if it has lost the entry. `is_ours`: this map wrote it."""
        self._last_id, present = max(self._last_id, number), self._surfaces.get(number)
        was_saved, was_stored = number in self._saved, self._stored.pop(number, None) is not None
        (self._saved.discard if entry is None else self._saved.add)(number)
        if entry is not None and (was_stored or not is_ours):
            self._stored[number] = entry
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

    def _retire(self, surface: Surface) -> None:
        grid = surface.grid
        was_glass = grid.inside(surface.outline)
        has_opened = np.mean(grid.cells[was_glass] == IS_FREE) > 0.5 if was_glass.any() else False
        if surface.state is SurfaceState.CONFIRMED and has_opened:
            surface.state, surface.lifetime = SurfaceState.OPEN, _OPEN_FOR
            surface.grid = grid.with_cells(np.where(was_glass, 1e-3, grid.cells))
            self.changed(surface)
        else:
            self.remove(surface)


def _reach_of(surface: Surface) -> float:
    return float(np.linalg.norm(surface.outline, axis=1).max()) + 0.5


def _outranks(other: Surface, found: Surface) -> bool:
    is_same_side = other.pose[:3, 2] @ found.pose[:3, 2] > 0
    is_better = other.is_surveyed and other.is_solid and not found.is_surveyed
    return other.is_declared or bool(is_better and is_same_side)


def _yield_to(declared: Surface, found: Surface) -> None:
    """Found glass gives way to what has been declared or surveyed in its place."""
    grid = found.grid
    rows, columns = np.nonzero(grid.labels == GLASS)
    if not len(rows):
        return
    points = lifted(grid.points(np.column_stack([columns, rows])), found.pose)
    u, v, gap = flattened(points, declared.pose).T.astype(np.float32)
    places = np.rint(declared.grid.indices(np.column_stack([u, v]))).astype(int)
    across, up = places.clip(0, np.array(declared.grid.cells.shape[::-1]) - 1).T
    inside = (declared.grid.labels[up, across] == GLASS) & (np.abs(gap) < _NEAR_DECLARED)
    cells = grid.cells.copy()
    if declared.kind is Kind.OPENING:
        cells[rows[inside], columns[inside]] = IS_FREE if inside.mean() < 0.7 else IS_WALL
    if inside.mean() >= 0.7:
        cells[rows, columns] = IS_WALL
    if inside.any():
        found.grid = grid.with_cells(cells)
