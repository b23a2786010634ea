"""The samples of a run, numbered from its start, so that any step can be reached directly."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from torch.utils.data import Dataset

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_training.training.plan import Plan
from mirror_training.training.recipe import Recipe


class Samples(Dataset[dict[str, Array]]):
    """Each epoch visits every item once, in an order of its own."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._draw, self._items, self._seed = recipe.draw, recipe.items, seed

    def __getitem__(self, number: int) -> dict[str, Array]:
        epoch, position = divmod(number, self._items)
        item = _order(self._seed, epoch, self._items)[position]
        return self._draw(item, np.random.default_rng([self._seed, 1, number]))


def pass_size(plan: Plan, processes: int) -> int:
    """The samples that one process takes at a time."""
    size, rest = divmod(plan.batch_size, processes * plan.accumulate)
    if rest or size < 2:
        raise InputError(
            f"a batch of {plan.batch_size} cannot be split over {processes} process(es) and "
            f"{plan.accumulate} pass(es) into equal parts of at least 2, which batch norm needs"
        )
    return size


def passes(plan: Plan, steps: range, rank: int, processes: int) -> Iterator[list[int]]:
    """This process's sample numbers, for each pass of each step."""
    size = pass_size(plan, processes)
    for number in range(steps.start * plan.accumulate, steps.stop * plan.accumulate):
        first = (number * processes + rank) * size
        yield list(range(first, first + size))


@lru_cache(2)
def _order(seed: int, epoch: int, items: int) -> Array:
    return np.random.default_rng([seed, 0, epoch]).permutation(items)
