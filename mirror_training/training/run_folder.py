"""The folder of a training run: one checkpoint, replaced whole, from which the run resumes."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mirror_perception.errors import InputError
from mirror_training.checkpoint import FILE_NAME, Checkpoint
from mirror_training.datasets.labelled import Source
from mirror_training.training.plan import Plan
from mirror_training.training.recipe import Recipe

CURVES = "tensorboard"
_TERMS = "Those of the training data, and of the backbone's pretrained weights."


class RunFolder:
    def __init__(self, path: Path, plan: Plan, sources: Sequence[Source]) -> None:
        self.path, self._plan = path, plan
        self._data = ", ".join(source.description for source in sources)
        settings = asdict(plan)
        self._settings = settings.pop("arguments") | settings | {"data": self._data}

    def earlier(self, *, resume: bool) -> Checkpoint | None:
        """The checkpoint to go on from, if there is one."""
        if not (self.path / FILE_NAME).exists():
            # A run that was stopped before its first checkpoint has left only curves.
            others = (p for p in self.path.glob("[!.]*") if p.name != CURVES)
            if self.path.is_file() or any(others):
                raise InputError(f"{self.path} already exists and is not a training run")
            return None
        if not resume:
            raise InputError(f"{self.path} already exists; pass --resume, or choose another folder")
        checkpoint = Checkpoint.load(self.path)
        if checkpoint.training is None:
            raise InputError(f"{self.path} holds a model, not a training run")
        then, now = checkpoint.training["settings"], self._settings
        if changed := [
            f"{k} was {v}, not {now.get(k)}" for k, v in then.items() if now.get(k) != v
        ]:
            raise InputError(f"{self.path} was started with other settings: {'; '.join(changed)}")
        return checkpoint

    def save(self, recipe: Recipe, step: int, steps: int, state: dict[str, Any]) -> None:
        plan, done = self._plan, f"{step}" if step == steps else f"{step} of {steps}"
        origin = (
            f"Trained by mirror-training for {done} steps of {plan.batch_size} "
            f"(seed {plan.seed}) on {self._data}."
        )
        terms = _TERMS
        if recipe.start is not None:
            origin += f" It started from other weights. {recipe.start.origin}"
            terms = f"Those of the training data, and of the earlier weights: {recipe.start.terms}"
        training = {"step": step, "settings": self._settings, **state}
        weights = recipe.network.state_dict()
        checkpoint = Checkpoint(plan.network, recipe.arguments, weights, origin, terms, training)
        checkpoint.save(self.path / FILE_NAME)
