"""The few views of each picture that `large` learns from. They are the same in every run, so that
their features are computed once."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from mirror_perception.core.camera import Size
from mirror_training.datasets.inventory import Entry
from mirror_training.datasets.views import View, cut, random_view

GRID = (20, 15)
"""Half the tokens of the exported model. A crop at this size has the scale that the model sees."""
_CROPS_A_FOLDER = 250
_MOST_CROPS = 3
"""Of one picture with a mirror or glass. The fewer such pictures a folder has, the more it gets."""
_CROPPED_OTHERS = 0.15
"""The share of the other pictures that get a crop, so that being cropped gives nothing away."""


def fixed_views(entries: Sequence[Entry], grid: Size = GRID) -> Iterator[tuple[Entry, View]]:
    """Each picture whole, followed by its crops."""
    subjects = Counter(entry.source.path for entry in entries if _has_subject(entry))
    for entry in entries:
        example = entry.read()
        yield entry, cut(example, grid)
        rng = np.random.default_rng(entry.fingerprint)
        if entry.has_mirror is None or entry.source.rendered:
            crops = 0
        elif _has_subject(entry):
            share = round(_CROPS_A_FOLDER / subjects[entry.source.path])
            crops = min(max(share, 1), _MOST_CROPS)
        else:
            crops = int(rng.random() < _CROPPED_OTHERS)
        for _ in range(crops):
            yield entry, random_view(rng, example, grid, cropped=1.0)


def _has_subject(entry: Entry) -> bool:
    return bool(entry.has_mirror or entry.has_glass)
