"""Times correcting a frame from a map of one surface, and from one of a thousand."""

import time

import numpy as np

from mirror_perception.core.camera import Size
from mirror_perception.core.mirror import Kind
from mirror_perception.core.settings import Settings
from mirror_perception.mapping.entries import Entry, Finding
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.pipeline import Pipeline
from mirror_perception.tools.bench.stages import afresh
from mirror_perception.tools.bench.video import swaying_video

COUNTS = (1, 1000)
_PASSES = 4
_ROOM = 4.5
"""Metres around the camera that hold nothing but the video's own room."""


def time_maps(settings: Settings, size: Size) -> list[float]:
    """Median seconds for each of `COUNTS`, with poses. The two take turns on every frame."""
    video, finder = list(swaying_video(size)), Pipeline(settings, first := SurfaceMap())
    for frame in video[:10]:
        finder.process(frame, materials=False)
    pipelines, seconds = [], np.zeros((_PASSES * len(video), len(COUNTS)))
    for count in COUNTS:
        surface_map = SurfaceMap()
        for number, entry in enumerate([*first.store.entries().values(), *_others()][:count], 1):
            surface_map.store.take_found(number, entry)
        pipelines.append(Pipeline(settings, surface_map, segmenter=finder.segmenter))
    for row, still in enumerate(_PASSES * video):
        for column, pipeline in enumerate(pipelines):
            frame, start = afresh(still, still.pose), time.perf_counter()
            pipeline.correct(frame, pipeline.locate(frame))
            seconds[row, column] = time.perf_counter() - start
    return list(np.median(seconds, axis=0))


def _others() -> list[Entry]:
    """A mirror for every 4 square metres of a floor, behind the walls and behind the glass."""
    places = [
        (x, y) for x in range(-32, 33, 2) for y in range(-32, 33, 2) if np.hypot(x, y) > _ROOM
    ]
    corners, entries = np.array([(-0.6, 0.3), (0.6, 0.3), (0.6, 2.0), (-0.6, 2.0)]), []
    for number, (x, y) in enumerate(sorted(places, key=lambda place: np.hypot(*place))):
        across = (1, 0) if number % 2 else (0, 1)
        outline = tuple((x + u * across[0], y + u * across[1], z) for u, z in corners.tolist())
        entries.append(Entry(Kind.MIRROR, outline, "", Finding(0, 0.9, 0.0, (-0.01, *[0.4] * 4))))
    return entries
