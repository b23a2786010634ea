"""The estimator's step for one lidar scan. It sees straight into a mirror that the camera only
passes at a glance, and all of the room at once."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import Kind, SurfaceState
from mirror_perception.core.pose import transformed
from mirror_perception.mapping import cues, sensor_model, states
from mirror_perception.mapping.evidence import Cue, Evidence
from mirror_perception.mapping.grid import GLASS
from mirror_perception.mapping.keyframes import Scan
from mirror_perception.mapping.store import SurfaceStore
from mirror_perception.mapping.surface import Surface, flattened
from mirror_perception.mapping.symmetry import Twins

_FARTHEST = 4.0
"""Metres from the lidar to a surface."""


def update_from_scan(store: SurfaceStore, scan: Scan) -> None:
    store.keyframes.add_scan(scan)
    echoes = transformed(scan.echoes, scan.pose.matrix)
    index = store.index(scan.pose.frame, unlisted=True)
    for surface in index.near(scan.pose.position, _FARTHEST):
        if surface.has_plane and not surface.is_declared and surface in store:
            _update(store, surface, scan.pose.position, echoes)


def _update(store: SurfaceStore, surface: Surface, lidar: Array, echoes: Array) -> None:
    """The lidar's position and its (N, 3) echoes are in the world."""
    eye = flattened(lidar, surface.pose)
    if eye[2] <= 0:
        return
    local = flattened(echoes, surface.pose)
    is_through = local[:, 2] < 0
    rays = local[is_through] - eye
    u, v, _ = (eye - rays * (eye[2] / rays[:, 2:])).T.astype(np.float32)
    if not len(u):
        return
    labels = surface.grid.labels_at(u[None], v[None])[0]
    if not (labels == GLASS).any():
        return
    readings = echoes[is_through][labels == GLASS]
    twins = Twins.of(readings, lidar, surface.pose, store.keyframes)

    latest = Evidence()
    cues.add_twins(latest, twins, Cue.TWINS_IN_SCAN, Cue.MISSING_IN_SCAN)
    surface.evidence = surface.evidence.joined(latest)
    surface.chances = store.classifier(surface.evidence)
    if surface.state is not SurfaceState.CONFIRMED:
        states.confirm_if_sure(surface)
    elif surface.kind is Kind.MIRROR:
        sensor_model.add_twins(surface, twins, 1 / 2)
    if surface.state is SurfaceState.CONFIRMED:
        store.settle(surface)
