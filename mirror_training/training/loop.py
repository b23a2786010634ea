"""One training loop for every network, on Accelerate: one CPU or GPU, or many under `torchrun`."""

import logging
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from torch import Tensor
from torch.utils.data import DataLoader
from tqdm import tqdm

from mirror_perception.core.errors import ModelError
from mirror_training.checkpoint import Checkpoint
from mirror_training.datasets.labelled import Source
from mirror_training.datasets.teaching import open_teachers, taught
from mirror_training.training.batches import Samples, pass_size, passes
from mirror_training.training.compact_recipe import CompactRecipe
from mirror_training.training.dms46_recipe import Dms46Recipe
from mirror_training.training.large_recipe import LargeRecipe
from mirror_training.training.material_recipe import MaterialRecipe
from mirror_training.training.mirrornet_recipe import MirrorNetRecipe
from mirror_training.training.monitor import Monitor
from mirror_training.training.plan import Plan
from mirror_training.training.recipe import Recipe
from mirror_training.training.run_folder import CURVES, TAUGHT, RunFolder

RECIPES: dict[str, Callable[[Plan, Sequence[Source], Path | None], Recipe]] = {
    "compact": CompactRecipe,
    "large": LargeRecipe,
    "mirrornet": MirrorNetRecipe,
    "dms46": Dms46Recipe,
}
_STEPS_PER_POINT = 10

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """Where a plan is carried out. Nothing here changes the weights that it gives."""

    out: Path
    resume: bool = False
    validation: Source | None = None
    save_every: int = 500
    workers: int = 0
    backbone_folder: Path | None = None


def train(plan: Plan, sources: Sequence[Source], job: Job) -> None:
    folder = RunFolder(job.out, plan, sources)
    earlier = folder.earlier(job.backbone_folder, resume=job.resume)
    accelerator = _accelerator(plan)
    pass_size(plan, accelerator.num_processes)
    # The first process of each machine downloads and caches for the others.
    with accelerator.local_main_process_first():
        sources = _with_teachers(plan, sources, job)
        torch.manual_seed(plan.seed)
        build = MaterialRecipe if plan.materials_only else RECIPES[plan.network]
        recipe = build(plan, sources, job.backbone_folder)
    trainer = _Trainer(plan, recipe, accelerator)
    steps = range(trainer.restore(earlier) if earlier else 0, plan.step_count(recipe.items))
    batches = trainer.batches(steps, job.workers)

    if not accelerator.is_main_process:
        for step in steps:
            trainer.step(step, steps.stop, batches)
    else:
        monitor = Monitor(
            job.out / CURVES,
            steps.start,
            recipe.network,
            job.validation or sources[0],
            is_validation=job.validation is not None,
        )
        processes, precision = accelerator.num_processes, accelerator.mixed_precision
        precision = "int8" if plan.mixed_precision == "int8" else precision
        _log.info(
            "Training with %d process(es) on %s; mixed precision: %s",
            processes,
            accelerator.device.type,
            precision,
        )
        progress = tqdm(steps, "Training", steps.stop, initial=steps.start, unit="step")
        for step in progress:
            monitor.add_losses(trainer.step(step, steps.stop, batches))
            done = step + 1
            if done % _STEPS_PER_POINT == 0 or done == steps.stop:
                progress.set_postfix(loss=monitor.write_curves(done, trainer.rate))
            if done == steps.stop:
                recipe.finish()
            if done % job.save_every == 0 or done == steps.stop:
                folder.save(recipe, sources, done, steps.stop, trainer.state())
                monitor.write_predictions(done)
        monitor.close()
        _log.info("The checkpoint is in %s", job.out)
    accelerator.wait_for_everyone()
    accelerator.end_training()


def _with_teachers(plan: Plan, sources: Sequence[Source], job: Job) -> list[Source]:
    wanted = ["materials"] if plan.materials_only else ["mirror", "glass", "materials"]
    teachers = open_teachers(plan.teachers, wanted, job.backbone_folder)
    # Named for what went into them, so that those of a run with other settings are never taken.
    keys = (repr((plan.teachers, wanted, s.path.resolve(), s.names)) for s in sources)
    targets = (job.out / TAUGHT / f"{zlib.crc32(key.encode()):08x}" for key in keys)
    return [taught(s, teachers, target) for s, target in zip(sources, targets, strict=True)]


def _accelerator(plan: Plan) -> Accelerator:
    cuda, precision = torch.cuda.is_available(), plan.mixed_precision
    if precision == "auto":
        native = cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bf16" if native else "fp16" if cuda else "no"
    if precision == "fp16" and not cuda:
        raise ModelError("fp16 training needs a GPU; a CPU can use bf16")
    if precision == "int8":
        if cuda or plan.network != "compact":
            raise ModelError("int8 training is for compact on a CPU")
        # The recipe sees to it.
        precision = "no"
    # The other processes wait while the first reads all the data.
    patience = InitProcessGroupKwargs(timeout=timedelta(hours=3))
    return Accelerator(cpu=not cuda, mixed_precision=precision, kwargs_handlers=[patience])


class _Trainer:
    def __init__(self, plan: Plan, recipe: Recipe, accelerator: Accelerator) -> None:
        self._plan, self._recipe, self._accelerator = plan, recipe, accelerator
        if accelerator.num_processes > 1 and accelerator.device.type == "cuda":
            torch.nn.SyncBatchNorm.convert_sync_batchnorm(recipe)
        recipe.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._model, self._optimizer = accelerator.prepare(recipe, recipe.optimizer(plan.rate))
        self._full_rates = [group["lr"] for group in self._optimizer.param_groups]

    @property
    def rate(self) -> float:
        return float(self._optimizer.param_groups[0]["lr"])

    def batches(self, steps: range, workers: int) -> Iterator[dict[str, Tensor]]:
        """Each round has loaders of its own, which begin once the round before has been learnt."""
        plan, recipe, accelerator = self._plan, self._recipe, self._accelerator
        length = recipe.round_steps
        for first in range(steps.start // length * length, steps.stop, length):
            recipe.begin_round(first / steps.stop)
            rest = range(max(first, steps.start), min(first + length, steps.stop))
            numbers = passes(plan, rest, accelerator.process_index, accelerator.num_processes)
            yield from DataLoader(
                Samples(recipe, plan.seed),
                batch_sampler=numbers,
                num_workers=workers,
                # Any other way would pickle the network for each worker.
                multiprocessing_context="fork" if workers else None,
                # Its own, since a loader would otherwise draw from the one that dropout uses.
                generator=torch.Generator(),
            )

    def step(self, step: int, steps: int, batches: Iterator[dict[str, Tensor]]) -> dict[str, float]:
        """Returns this process's losses."""
        plan, accelerator = self._plan, self._accelerator
        means: dict[str, float] = {}
        # Seeded anew, so that dropout is the same whether or not the run was resumed.
        seeds = np.random.SeedSequence([plan.seed, 2, step, accelerator.process_index])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        for group, full in zip(self._optimizer.param_groups, self._full_rates, strict=True):
            group["lr"] = full * self._recipe.schedule(step / steps)
        self._model.train()
        self._optimizer.zero_grad()
        for remaining in reversed(range(plan.accumulate)):
            batch = {name: tensor.to(accelerator.device) for name, tensor in next(batches).items()}
            with accelerator.no_sync(self._model) if remaining else nullcontext():
                losses = self._model(batch)
                accelerator.backward(torch.stack(list(losses.values())).sum() / plan.accumulate)
            for name, loss in losses.items():
                means[name] = means.get(name, 0.0) + loss.item() / plan.accumulate
        if not np.isfinite(sum(means.values())):
            raise ModelError(f"training diverged at step {step + 1}; try a lower --rate")
        if self._recipe.largest_gradient:
            accelerator.clip_grad_norm_(self._model.parameters(), self._recipe.largest_gradient)
        self._optimizer.step()
        return means

    def state(self) -> dict[str, object]:
        scaler = self._accelerator.scaler
        return {
            "optimizer": self._optimizer.state_dict(),
            "scaler": scaler and scaler.state_dict(),
        }

    def restore(self, checkpoint: Checkpoint) -> int:
        """Returns the steps that are done."""
        assert checkpoint.training is not None
        self._recipe.network.load_state_dict(checkpoint.weights)
        saved = checkpoint.training["optimizer"]
        if len(saved["param_groups"]) == len(self._optimizer.param_groups):
            self._optimizer.load_state_dict(saved)
        else:
            _log.info("An earlier release began this run, so its optimiser starts afresh")
        if self._accelerator.scaler and checkpoint.training["scaler"]:
            self._accelerator.scaler.load_state_dict(checkpoint.training["scaler"])
        return int(checkpoint.training["step"])
