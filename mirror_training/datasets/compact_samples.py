"""The mixture of pictures that `compact` learns from."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Size
from mirror_training.datasets.inventory import Entry
from mirror_training.datasets.labelled import Example
from mirror_training.datasets.pasting.composites import Kind, composite
from mirror_training.datasets.views import View, mosaic, random_view

_SHARES = {
    ("photo", True): 0.33,
    ("photo", False): 0.14,
    ("frame", True): 0.085,
    ("frame", False): 0.19,
    ("rendered", True): 0.06,
    ("rendered", False): 0.03,
    ("photo", None): 0.04,
    ("frame", None): 0.06,
    ("rendered", None): 0.01,
}
"""Of the samples, by kind of picture and whether it has a mirror. None is for those with no mask.
A frame has depth and a photo has none. Absent kinds leave their share to the others."""
_MOST_A_PICTURE = 0.0012
"""So that a handful of pictures of one kind do not take that kind's whole share."""
_PASTED = 0.1
_PASTED_KINDS: dict[Kind, float] = {"mirror": 0.5, "opening": 0.4, "picture": 0.1}
_PASTING_TRIES = 4
_EASIEST, _HARDEST, _UNSEEN = 0.3, 4.0, 2.0
"""Weights in hard example mining, as multiples of the mean error. The cap spares wrong labels."""


class CompactSamples:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        kinds = [(_kind(entry), entry.has_mirror) for entry in entries]
        self._groups = {k: np.flatnonzero([kind == k for kind in kinds]) for k in _SHARES}
        self._shares = _shares_of(Counter(kinds))
        places = [(kind, entry.source.path) for kind, entry in zip(kinds, entries, strict=True)]
        sizes = Counter(places)
        # A small folder is there because it shows what the large ones lack.
        self._rarity = np.array([sizes[place] ** -0.5 for place in places])

    def chances(self, errors: Array) -> Array:
        """Of drawing each entry, given the network's latest error on it: NaN if it is unseen."""
        chances = np.zeros(len(errors))
        for kind, rows in self._groups.items():
            seen = np.isfinite(errors[rows])
            weights = np.full(len(rows), _UNSEEN)
            if seen.any():
                relative = errors[rows][seen] / (errors[rows][seen].mean() + 1e-6)
                weights[seen] = np.minimum(_EASIEST + relative, _HARDEST)
            weights *= self._rarity[rows]
            chances[rows] = self._shares[kind] * weights / weights.sum()
        return np.asarray(chances / chances.sum())

    def draw(self, rng: Generator, chances: Array, grid: Size) -> View:
        """A view, with `has_mask`, and the `entry` that it shows or else -1."""
        row, pasted = -1, self._pasted(rng) if rng.random() < _PASTED else None
        if pasted is not None:
            view, has_mask = random_view(rng, pasted, grid, crop=False), True
        else:
            row = int(rng.choice(len(chances), p=chances))
            entry = self.entries[row]
            has_mask = entry.has_mirror is not None
            if has_mask or entry.has_depth:
                view = random_view(rng, entry.read(), grid)
            else:
                rows = row, *rng.choice(self._groups[_kind(entry), None], 3)
                view = mosaic(rng, [self.entries[each].read() for each in rows], grid)
        return view | {"has_mask": np.array(has_mask), "entry": np.array(row)}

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


def _shares_of(counts: Counter[tuple[str, bool | None]]) -> dict[tuple[str, bool | None], float]:
    """What a small kind with masks gives up goes to the others with masks."""
    masked = [kind for kind in counts if kind[1] is not None]
    capped = {kind: min(_SHARES[kind], _MOST_A_PICTURE * counts[kind]) for kind in masked}
    whole, rest = sum(_SHARES[kind] for kind in masked), sum(capped.values())
    return _SHARES | {kind: share * whole / rest for kind, share in capped.items()}


def _kind(entry: Entry) -> str:
    return "rendered" if entry.source.rendered else "frame" if entry.has_depth else "photo"
