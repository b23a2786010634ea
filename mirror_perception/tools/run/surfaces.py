"""The map that a run begins with."""

from pathlib import Path

from mirror_perception.core.settings import CameraSettings
from mirror_perception.mapping.surface_map import SurfaceMap


def starting_map(settings: CameraSettings) -> SurfaceMap:
    if settings.map_file:
        return SurfaceMap.load(Path(settings.map_file).expanduser(), settings.named_frame)
    return SurfaceMap(settings.named_frame or "map")
