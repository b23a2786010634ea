"""Times each stage of the pipeline, for one choice of models and backend."""

import multiprocessing
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Size
from mirror_perception.core.settings import Settings
from mirror_perception.fitting.locate import locate
from mirror_perception.mapping.tracker import Tracker
from mirror_perception.pipeline import Pipeline, corrected
from mirror_perception.tools.bench.video import swaying_video

STAGES = ("segment", "locate", "track", "correct")
_WARM_UP = 2
_FEWEST, _SECONDS = 5, 4.0


@dataclass(frozen=True)
class Timing:
    backend: str
    stages: dict[str, float]
    """Median seconds."""
    totals: Array
    """Seconds of each frame."""
    peak_bytes: int
    outputs: dict[str, Array]
    """Of the networks on the first frame, to compare with another backend's."""


def time_pipeline(settings: Settings, size: Size) -> Timing:
    """In a new process, whose peak memory is then the pipeline's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, settings, size).result()


def memory_of(process: int | str, kind: str = "VmHWM") -> int:
    """Bytes: by default the peak, or with VmRSS the present."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(kind))


def _measure(settings: Settings, size: Size) -> Timing:
    pipeline, tracker, video = Pipeline(settings), Tracker(), list(islice(swaying_video(size), 3))
    seconds: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds[name].append(time.perf_counter() - start)

    deadline = time.monotonic() + _SECONDS
    while (number := len(seconds["correct"])) < _WARM_UP + _FEWEST or time.monotonic() < deadline:
        frame = video[abs(number % 4 - 2)]
        assert frame.depth is not None
        assert frame.camera is not None
        depth, camera = replace(frame.depth), frame.camera
        frame = replace(frame, depth=depth)
        with stage("segment"):
            seen = pipeline.segmenter.segment(frame)
        with stage("locate"):
            sightings = locate(seen.mask, depth.metres, camera, frame.color)
        with stage("track"):
            tracker.learn(view := tracker.follow(frame.color, depth.metres, camera), sightings)
            sightings = tracker.carry(view)
        with stage("correct"):
            corrected(frame, sightings, seen)

    times, networks = np.array([seconds[s][_WARM_UP:] for s in STAGES]), pipeline.segmenter.networks
    return Timing(
        " and ".join(dict.fromkeys(network.backend for network in networks.values())),
        dict(zip(STAGES, np.median(times, axis=1).tolist(), strict=True)),
        times.sum(axis=0),
        memory_of("self"),
        {name: network.infer(video[0], [name])[name] for name, network in networks.items()},
    )
