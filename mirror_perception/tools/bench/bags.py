"""Times the commands that take a bag, against a plain copy of it."""

import subprocess
import sys
import time
from collections.abc import Iterator

from mirror_perception.core.errors import MirrorPerceptionError
from mirror_perception.core.files import scratch_folder
from mirror_perception.core.settings import Settings
from mirror_perception.core.topics import OPTICAL_FRAME
from mirror_perception.messages import CAMERA_INFO, IMAGE
from mirror_perception.messages.cameras import info_fields
from mirror_perception.messages.images import image_fields
from mirror_perception.messages.transforms import STATIC_TRANSFORMS, TRANSFORMS
from mirror_perception.recordings.bags.reading import Record, open_bag
from mirror_perception.recordings.bags.types import serialize
from mirror_perception.recordings.bags.writing import write_records
from mirror_perception.tools.bench.camera import Video
from mirror_perception.tools.bench.robot import RATE, mounts, moves


def time_commands(settings: Settings, video: Video, seconds: float) -> dict[str, float]:
    """Seconds, with each command's start."""
    options = ["--mirror-model", settings.mirror_model, "--backend", settings.backend]
    options += ["--precision", settings.precision]
    with scratch_folder() as scratch:
        write_records(path := scratch / "bag", _records(video, round(seconds * RATE)))
        start = time.monotonic()
        with open_bag(path) as bag:
            write_records(scratch / "copy", bag.records())
        times = {"copy": time.monotonic() - start}
        for name, more in (("survey", []), ("run", ["--outputs", "depth/image", "points", "scan"])):
            words = name, str(path), "--out", str(scratch / name), *options, *more
            start = time.monotonic()
            done = subprocess.run(
                [sys.executable, "-m", "mirror_perception", *words], capture_output=True, text=True
            )
            if done.returncode:
                raise MirrorPerceptionError(f"{name} failed: {done.stderr.splitlines()[-1]}")
            times[name] = time.monotonic() - start
    return times


def _records(video: Video, count: int) -> Iterator[Record]:
    yield Record(*STATIC_TRANSFORMS, 10**9, bytes(serialize(TRANSFORMS[1], mounts(video))))
    for number in range(count):
        now, frame = (
            10**9 + number * 10**9 // RATE,
            video.frames[place := number % len(video.frames)],
        )
        assert frame.camera is not None
        assert frame.depth is not None
        stamp = dict(zip(("sec", "nanosec"), divmod(now, 10**9), strict=True))
        header = {"stamp": stamp, "frame_id": OPTICAL_FRAME}
        messages = (
            (*TRANSFORMS, moves(video, place, stamp)),
            ("/color/camera_info", CAMERA_INFO, info_fields(header, frame.camera)),
            ("/color/image", IMAGE, image_fields(header, frame.color)),
            ("/depth/image", IMAGE, image_fields(header, frame.depth.raw)),
        )
        yield from (
            Record(topic, kind, now, bytes(serialize(kind, f))) for topic, kind, f in messages
        )
