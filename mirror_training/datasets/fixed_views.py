"""The few views of each picture that `large` learns from. They are the same in every run, so that
their features are computed once."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from mirror_perception.core.camera import Size
from mirror_training.datasets.inventory import Entry
from mirror_training.datasets.views import View, cut, random_view

GRID = (20, 15)
"""Half the tokens of the exported model. A crop at this size has the scale that the model sees."""
_CROPS_A_FOLDER = 500
"""Of its pictures with a mirror or glass. The fewer of those it has, the more each one gets."""
_OTHER_CROPS_A_FOLDER = 200
"""Of its other pictures, so that being cropped gives nothing away."""
_MOST_CROPS = 3
"""Of one picture."""


def fixed_views(entries: Sequence[Entry], grid: Size = GRID) -> Iterator[tuple[Entry, View]]:
    """Each picture whole, followed by its crops."""
    sizes = Counter((entry.source.path, _has_subject(entry)) for entry in entries)
    for entry in entries:
        example = entry.read()
        yield entry, cut(example, grid)
        rng = np.random.default_rng(entry.fingerprint)
        alike = sizes[entry.source.path, _has_subject(entry)]
        if entry.has_mirror is None or entry.source.rendered:
            crops = 0
        elif _has_subject(entry):
            crops = max(round(_CROPS_A_FOLDER / alike), 1)
        else:
            crops = math.ceil(_OTHER_CROPS_A_FOLDER / alike - rng.random())
        for _ in range(min(crops, _MOST_CROPS)):
            yield entry, random_view(rng, example, grid, cropped=1.0)


def _has_subject(entry: Entry) -> bool:
    return bool(entry.has_mirror or entry.has_glass)
