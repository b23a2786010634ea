"""The folder of a training run: one checkpoint, replaced whole, from which the run resumes."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mirror_perception.core.errors import InputError
from mirror_training.checkpoint import FILE_NAME, Checkpoint
from mirror_training.datasets.labelled import Source
from mirror_training.datasets.teaching import manifests
from mirror_training.training.plan import Plan
from mirror_training.training.recipe import Recipe

CURVES, TAUGHT = "tensorboard", "taught"
_DINOV2 = "The DINOv2 backbone: Apache-2.0. "
_IMAGENET = "The backbone: those of its weights from ImageNet. "


class RunFolder:
    def __init__(self, path: Path, plan: Plan, sources: Sequence[Source]) -> None:
        self.path, self._plan = path, plan
        self._data = ", ".join(source.description for source in sources)
        self._terms = " ".join(f"{source.description}: {source.terms}" for source in sources)
        settings = asdict(plan)
        self._settings = settings.pop("arguments") | settings | {"data": self._data}

    def earlier(self, backbone_folder: Path | None, *, resume: bool) -> Checkpoint | None:
        """The checkpoint to go on from, if there is one."""
        if not (self.path / FILE_NAME).exists():
            # A run that was stopped before its first checkpoint has left only curves and labels.
            others = (p for p in self.path.glob("[!.]*") if p.name not in (CURVES, TAUGHT))
            if self.path.is_file() or any(others):
                raise InputError(f"{self.path} already exists and is not a training run")
            return None
        if not resume:
            raise InputError(f"{self.path} already exists; pass --resume, or choose another folder")
        checkpoint = Checkpoint.load(self.path, backbone_folder)
        if checkpoint.training is None:
            raise InputError(
                f"{self.path} holds a model, or a run of compact's recipe before 0.4.0, which "
                f"cannot be resumed; go on from it with --start {self.path} and another --out"
            )
        then, now = checkpoint.training["settings"], self._settings
        if changed := [
            f"{k} was {v}, not {now.get(k)}" for k, v in then.items() if now.get(k) != v
        ]:
            raise InputError(f"{self.path} was started with other settings: {'; '.join(changed)}")
        return checkpoint

    def save(
        self,
        recipe: Recipe,
        sources: Sequence[Source],
        step: int,
        steps: int,
        state: dict[str, Any],
    ) -> None:
        """`sources` are as they were trained on, with any teacher's labels."""
        plan, done = self._plan, f"{step}" if step == steps else f"{step} of {steps}"
        origin = (
            f"Trained by mirror-training for {done} steps of {plan.batch_size} "
            f"(seed {plan.seed}) on {self._data}."
        )
        start = _DINOV2 if plan.network in ("compact", "large") else _IMAGENET
        seen = set(recipe.trained_on)
        if plan.materials_only:
            origin += " Only the material head learnt."
        if recipe.start is not None:
            kept = f", and keeps {plan.keep:.0%} of them" * (plan.keep > 0 and step == steps)
            origin += f" It started from other weights{kept}. {recipe.start.origin}"
            start = f"The earlier weights: {recipe.start.terms} "
            seen.update(recipe.start.trained_on)
        terms = f"Those of all that went into it. {start * plan.pretrained}{self._terms}"
        for teacher in manifests(plan.teachers):
            origin += f" It was taught by {teacher.name}."
            terms += f" Those of its teacher {teacher.name} hold too: {teacher.terms}"
        # Where `export` looks for frames to calibrate on.
        folders = [str(s.path.resolve()) for s in sources if s.has_masks and not s.rendered]
        if recipe.start is not None and recipe.start.training is not None:
            folders = list(dict.fromkeys([*folders, *recipe.start.training.get("folders", ())]))
        training = {"step": step, "settings": self._settings, "folders": folders, **state}
        weights = recipe.network.state_dict()
        Checkpoint(
            plan.network, recipe.arguments, weights, origin, terms, training, sorted(seen)
        ).save(self.path / FILE_NAME)
