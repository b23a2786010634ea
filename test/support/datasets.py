"""Tiny, easy data sets in the papers' layouts."""

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mirror_perception.core.materials import INDEX_OF, MATERIALS
from mirror_perception.recordings.images import write_image

_COLORS = {"foliage": (30, 140, 40), "glass": (130, 180, 250)}


def _pictures(count, seed):
    """A blue block on green, and where it is."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        block, (top, left) = np.zeros((48, 64), int), rng.integers(0, 24, 2)
        block[top : top + 24, left : left + 36] = 1
        photo = np.array(list(_COLORS.values()))[block] + rng.integers(-5, 5, (48, 64, 3))
        yield number, photo.astype(np.uint8), block


def dms_layout(folder):
    ids = np.uint8([MATERIALS[INDEX_OF[name]].taxonomy_id for name in _COLORS])
    for split, count in (("train", 30), ("validation", 4)):
        for number, photo, block in _pictures(count, seed=count):
            write_image(folder / "images" / split / f"{number}.jpg", photo)
            write_image(folder / "labels" / split / f"{number}.png", ids[block])
    return folder


def msd_layout(folder):
    for split, count in (("train", 14), ("test", 4)):
        for number, photo, block in _pictures(count, seed=count):
            write_image(folder / split / "image" / f"{number}.jpg", photo)
            write_image(folder / split / "mask" / f"{number}.png", block > 0)
    return folder


def events(run):
    return EventAccumulator(str(run / "tensorboard")).Reload()


def curve(run, tag):
    return [event.value for event in events(run).Scalars(tag)]
