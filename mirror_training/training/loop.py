"""The training loop."""

import numpy as np
import torch
from torch.optim.lr_scheduler import LambdaLR
from torch.utils.data import default_collate
from tqdm import trange

from mirror_perception.errors import ModelError
from mirror_training.training.recipe import Recipe

_STEPS_PER_RECORD = 50


def fit(
    recipe: Recipe, steps: int, batch_size: int, seed: int, *, mixed_precision: bool = False
) -> list[dict[str, float]]:
    """Trains in place. Returns the mean losses of each stretch of steps."""
    optimizer = recipe.optimizer()
    schedule = LambdaLR(optimizer, lambda step: recipe.rate(step / steps))
    rng, history, stretch = np.random.default_rng(seed), [], []
    recipe.train()
    for step in (progress := trange(1, steps + 1, desc="Training")):
        batch = default_collate([recipe.draw(rng) for _ in range(batch_size)])
        with torch.autocast("cpu", enabled=mixed_precision):
            losses = recipe(batch)
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            raise ModelError(f"training diverged at step {step}")
        optimizer.zero_grad()
        total.backward()
        optimizer.step()
        schedule.step()
        stretch.append({name: loss.item() for name, loss in losses.items()})
        if step % _STEPS_PER_RECORD == 0 or step == steps:
            means = {name: float(np.mean([s[name] for s in stretch])) for name in losses}
            progress.set_postfix(means)
            history.append({"step": step, **means})
            stretch.clear()
    return history
