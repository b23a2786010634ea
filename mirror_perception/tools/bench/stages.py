"""Times each stage of the pipeline, for one choice of models and backend."""

import multiprocessing
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Size
from mirror_perception.core.cores import share_cores
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import Pose
from mirror_perception.core.settings import Settings
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.pipeline import Pipeline
from mirror_perception.tools.bench.video import swaying_video

STAGES = ("locate", "detect", "fit", "update", "correct")
"""The pipeline's methods."""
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


def afresh(frame: Frame, pose: Pose | None = None) -> Frame:
    """Without what an earlier pass has cached, and by default without its pose."""
    return replace(frame, depth=frame.depth and replace(frame.depth), pose=pose)


def memory_of(process: int | str, kind: str = "VmHWM") -> int:
    """Bytes: by default the peak, or with VmRSS the present."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(kind))


def _measure(settings: Settings, size: Size) -> Timing:
    share_cores(spare=0)
    pipeline, video = Pipeline(settings, SurfaceMap()), list(islice(swaying_video(size), 3))
    seconds: dict[str, list[float]] = defaultdict(list)

    def timed(name: str, step: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        answer = step(*arguments, **options)
        seconds[name].append(time.perf_counter() - start)
        return answer

    for name in STAGES:
        setattr(pipeline, name, partial(timed, name, getattr(pipeline, name)))
    deadline = time.monotonic() + _SECONDS
    while (number := len(seconds["correct"])) < _WARM_UP + _FEWEST or time.monotonic() < deadline:
        pipeline.process(afresh(video[abs(number % 4 - 2)]))

    times, networks = np.array([seconds[s][_WARM_UP:] for s in STAGES]), pipeline.segmenter.networks
    return Timing(
        " and ".join(dict.fromkeys(network.backend for network in networks.values())),
        dict(zip(STAGES, np.median(times, axis=1).tolist(), strict=True)),
        times.sum(axis=0),
        memory_of("self"),
        {name: network.infer(video[0], [name])[name] for name, network in networks.items()},
    )
