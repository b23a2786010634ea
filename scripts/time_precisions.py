"""Times the whole pipeline on the demo clip in fp32 and INT8, turn by turn in one run."""

import time
from statistics import median

from mirror_perception import DEMO_CLIP
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.settings import Settings

if __name__ == "__main__":
    clip = FrameFolder(DEMO_CLIP)
    pipelines = {name: Pipeline(Settings(precision=name)) for name in ("fp32", "int8")}
    seconds: dict[str, list[float]] = {name: [] for name in pipelines}
    for frame_name in 3 * clip.names:
        for name, pipeline in pipelines.items():
            frame, start = clip.read(frame_name), time.perf_counter()
            pipeline.process(frame)
            seconds[name].append(time.perf_counter() - start)
    for name, times in seconds.items():
        speed = median(seconds["fp32"]) / median(times)
        print(f"{name}: {1000 * median(times):.0f} ms a frame, {speed:.2f} times as fast as fp32")
