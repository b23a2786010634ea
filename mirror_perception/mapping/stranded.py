"""Surfaces that were left behind when the motion from the images was lost."""

import numpy as np

from mirror_perception.core.mirror import SurfaceState
from mirror_perception.core.pose import Pose
from mirror_perception.mapping.projection import Projection
from mirror_perception.mapping.store import SurfaceStore
from mirror_perception.mapping.surface import Surface
from mirror_perception.mapping.update import Matches
from mirror_perception.mapping.view import View, overlap
from mirror_perception.motion.epochs import Epochs

_SEARCH_SECONDS = 1.0
"""Of clear views, after which a confirmed mirror that was lost with the motion is given up."""
_SAME_MIRROR = 0.3
"""The overlap in the image from which a new detection is taken for the lost mirror."""
_IN_VIEW = 0.01
"""Of the image."""


class Stranded:
    def __init__(self, store: SurfaceStore, epochs: Epochs) -> None:
        self._store = store
        self._epochs = epochs
        self._searched_for = 0.0

    def at(self, pose: Pose) -> list[Surface]:
        """The solid surfaces of earlier epochs, which may be anywhere by now."""
        indexes = map(self._store.index, self._epochs.before(pose))
        return [each for index in indexes for each in index.surfaces if each.is_solid]

    def search(self, view: View, pose: Pose, own: Matches, seconds: float) -> None:
        """They are given up once the network has had a fair look, and has found them or not."""
        stranded = self.at(pose)
        self._searched_for = self._searched_for + seconds * view.is_clear if stranded else 0.0
        for surface in stranded:
            self._look_for(surface, view, pose, own)
        for frame in self._epochs.before(pose) if pose.epoch is not None else ():
            if not any(each.is_solid for each in self._store.index(frame).surfaces):
                self._store.remove_frame(frame)
                del self._epochs.frames[frame]

    def _look_for(self, surface: Surface, view: View, pose: Pose, own: Matches) -> None:
        # Each epoch begins where the last one ended, which is the best guess there is.
        seen = Projection(surface, np.linalg.inv(pose.matrix) @ surface.pose, view)
        heirs = [
            match
            for match, found in own.sightings
            if overlap(view.coarse.mask_of(found.region, view.camera), seen.glass) > _SAME_MIRROR
        ]
        is_expected = surface.state is SurfaceState.CONFIRMED and seen.glass.mean() > _IN_VIEW
        is_awaited = is_expected and (seen.fills_view or self._searched_for < _SEARCH_SECONDS)
        if heirs or (view.is_clear and not is_awaited):
            self._store.remove(surface)
        if heirs and (heir := heirs[0]) is not None and heir in self._store:
            self._store.remove(heir)
            heir.id = min(heir.id, surface.id)
            self._store.add(heir)
