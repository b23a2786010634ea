"""Times locating and correcting one mirror, beside the compact network and at larger sizes."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np

from mirror_perception import DEMO_CLIP
from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.depth import Depth
from mirror_perception.core.settings import Settings
from mirror_perception.correction.depth import correct
from mirror_perception.fitting.locate import locate
from mirror_perception.inference.models.inputs import fit_labels
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import read_mask

FRAME = "0014"
SIZES = ((640, 480), (1280, 960), (2048, 1536))


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(25):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * median(times)


def geometry(mask: Array, raw: Array, camera: Camera, color: Array) -> Depth:
    depth = Depth(raw)
    return correct(depth, locate(mask, depth.metres, camera).sightings)


def main() -> None:
    frame = FrameFolder(DEMO_CLIP).read(FRAME)
    mask = read_mask(DEMO_CLIP / "mask" / f"{FRAME}.png")
    assert frame.depth is not None
    assert frame.camera is not None
    settings = Settings(mirror_model="compact", material_model="compact")
    compact = Pipeline(settings).segmenter.networks["mirror"]
    network = milliseconds(partial(compact.infer, frame, ["mirror", "materials"]))
    print(f"compact on {compact.backend}: {network:.1f} ms. The mirror covers {mask.mean():.0%}.")
    for size in SIZES:
        layers = fit_labels(mask.view(np.uint8), size) > 0, fit_labels(frame.depth.raw, size)
        taken = milliseconds(partial(geometry, *layers, frame.camera.scaled_to(size), frame.color))
        print(
            f"{size[0]}x{size[1]}: {taken:.1f} ms, {taken / network:.2f} of the network, "
            f"{taken / (size[0] * size[1] / 1e6):.0f} ms a megapixel"
        )


if __name__ == "__main__":
    main()
