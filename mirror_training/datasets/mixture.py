"""The mixture of pictures that `compact` and `large` learn from."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mirror_perception.core.camera import Size
from mirror_training.datasets.inventory import Entry
from mirror_training.datasets.labelled import Example
from mirror_training.datasets.pasting.composites import Kind, composite
from mirror_training.datasets.views import View, mosaic, random_view, with_depth_faults
from mirror_training.networks.heads import DEPTH_CELL

_SHARES = {
    ("photo", True): 0.37,
    ("photo", False): 0.15,
    ("glass", False): 0.07,
    ("frame", True): 0.085,
    ("frame", False): 0.16,
    ("rendered", True): 0.04,
    ("rendered", False): 0.02,
    ("photo", None): 0.04,
    ("frame", None): 0.06,
    ("rendered", None): 0.01,
}
"""Of the samples, by kind of picture and whether it has a mirror. None is for those with no mask.
A frame has depth, a photo has none, and "glass" is a photo of glass without a mirror.
Absent kinds leave their share to the others."""
_MOST_A_PICTURE = 0.0012
"""So that a handful of pictures of one kind do not take that kind's whole share."""
_PASTED = 0.07
_PASTED_KINDS: dict[Kind, float] = {"mirror": 0.5, "opening": 0.4, "picture": 0.1}
_PASTING_TRIES = 4


class Mixture:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        kinds = [(_kind(entry), entry.has_mirror) for entry in entries]
        self._groups = {k: np.flatnonzero([kind == k for kind in kinds]) for k in _SHARES}
        places = [(kind, entry.source.path) for kind, entry in zip(kinds, entries, strict=True)]
        sizes = Counter(places)
        # A small folder is there because it shows what the large ones lack.
        chances = np.array([sizes[place] ** -0.5 for place in places])
        for kind, share in _shares_of(Counter(kinds)).items():
            rows = self._groups[kind]
            chances[rows] = share * chances[rows] / chances[rows].sum()
        self.chances = chances / chances.sum()
        """Of drawing each entry."""

    def choose(self, rng: Generator) -> Entry:
        return self.entries[rng.choice(len(self.entries), p=self.chances)]

    def draw(self, rng: Generator, grid: Size) -> View:
        """A random view of a random picture."""
        if rng.random() < _PASTED and (pasted := self._pasted(rng)):
            view = random_view(rng, pasted, grid, cropped=0.0)
            return as_sample(rng, view, has_mask=True, has_glass=False)
        entry = self.choose(rng)
        examples = [entry.read()]
        if entry.has_mirror is not None or entry.has_depth:
            view = random_view(rng, examples[0], grid)
        else:
            others = rng.choice(self._groups[_kind(entry), None], 3)
            examples += [self.entries[other].read() for other in others]
            view = mosaic(rng, examples, grid)
        has_mask = all(example.knows_mirrors for example in examples)
        has_glass = all(example.knows_glass for example in examples)
        return as_sample(rng, view, has_mask=has_mask, has_glass=has_glass)

    def _pasted(self, rng: Generator) -> Example | None:
        hosts, photos = self._groups["frame", False], self._groups["photo", True]
        kind = list(_PASTED_KINDS)[rng.choice(len(_PASTED_KINDS), p=list(_PASTED_KINDS.values()))]
        for _ in range(_PASTING_TRIES if len(hosts) > 1 else 0):
            number = int(rng.integers(len(hosts)))
            # Neighbouring frames are often the same room, which is what a mirror shows.
            step = rng.choice([-2, -1, 1, 2]) if kind == "mirror" else rng.integers(len(hosts))
            host, other = (self.entries[hosts[n % len(hosts)]] for n in (number, number + step))
            is_real = kind == "mirror" and len(photos) and rng.random() < 0.6
            photo = self.entries[rng.choice(photos)].read() if is_real else None
            if example := composite(rng, kind, host.read(), other.read(), photo):
                return example
        return None


def as_sample(rng: Generator, view: View, *, has_mask: bool, has_glass: bool) -> View:
    """With a sensor's faults, objects for each token, and which of its labels count."""
    view = with_depth_faults(rng, view)
    middle = np.s_[DEPTH_CELL // 2 :: DEPTH_CELL]
    return view | {
        "objects": view["objects"][middle, middle],
        "has_mask": np.array(has_mask),
        "has_glass": np.array(has_glass),
    }


def _shares_of(counts: Counter[tuple[str, bool | None]]) -> dict[tuple[str, bool | None], float]:
    """What a small kind with masks gives up goes to the others with masks."""
    masked = [kind for kind in counts if kind[1] is not None]
    capped = {kind: min(_SHARES[kind], _MOST_A_PICTURE * counts[kind]) for kind in masked}
    whole, rest = sum(_SHARES[kind] for kind in masked), sum(capped.values())
    return _SHARES | {kind: share * whole / rest for kind, share in capped.items()}


def _kind(entry: Entry) -> str:
    if entry.source.rendered:
        return "rendered"
    if entry.has_depth:
        return "frame"
    return "glass" if entry.has_glass and entry.has_mirror is False else "photo"
