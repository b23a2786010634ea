"""Fits the classifier that says whether a surface is a mirror, glass, an opening or solid."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import msgspec
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.files import new_file
from mirror_perception.mapping.classifier import Chances, ClassifierWeights
from mirror_perception.mapping.evidence import Cue
from mirror_perception.mapping.states import LIKELY, SURE
from mirror_perception.recordings.folder import FrameFolder
from mirror_training.evaluation.tables import text_table
from mirror_training.training import surface_examples
from mirror_training.training.surface_examples import MIRROR, OPENING, Example

_HIDDEN = 32
_STEPS = 5000
_BATCH = 1024
_DECAY = 5e-5
_NOISE = 0.03
"""Added to each feature, so that no answer hangs on a rendered scene's exact value."""
_DROPPED = 0.08
"""The chance that a cue is hidden from an example, as a sensor or a view may hide it."""
_HELD_BACK = 5
"""One building, or one batch of frames, in this many is kept out of a first fit, to score it."""
_FRAMES_A_BATCH = 40
_FOR_MIRROR = [
    Cue.DETECTED,
    Cue.LOWER_EDGE,
    Cue.SILL,
    Cue.TWINS_IN_VIEW,
    Cue.TWINS_IN_ROOM,
    Cue.TWINS_IN_SCAN,
]
_AGAINST_MIRROR = [Cue.FLOOR_RUNS_IN, Cue.MISSING_IN_VIEW, Cue.MISSING_IN_ROOM, Cue.MISSING_IN_SCAN]
"""The fit is held to these directions, so that they are right in places unlike its own too."""


@dataclass(frozen=True, eq=False)
class Batch:
    """The examples of one building, or of some frames."""

    source: str
    features: Array
    answers: Array
    weights: Array

    @classmethod
    def of(cls, source: str, make: Callable[[], list[Example]]) -> "Batch":
        with threadpool_limits(1):
            examples = make()
        counts = Counter(each.surface for each in examples)
        features = np.reshape([each.evidence.features() for each in examples], (-1, 2 * len(Cue)))
        answers = np.array([each.answer for each in examples], int)
        return cls(
            source, features, answers, np.array([counts[e.surface] ** -0.5 for e in examples])
        )


def fit_classifier(folders: Sequence[Path], buildings: int, out: Path) -> dict[str, str]:
    """Writes the weights, fitted on everything. Returns the scores of a first fit, on the
    buildings and frames that it did not have."""
    batches = collect(folders, buildings)
    held_back = batches[::_HELD_BACK]
    scores = score(fit([each for each in batches if each not in held_back]), held_back)
    names = ", ".join(folder.name for folder in folders)
    origin = f"{buildings} rendered buildings and sets of cases; frames of {names or 'no folder'}"
    write(fit(batches), origin, out)
    return scores


def collect(folders: Sequence[Path], buildings: int) -> list[Batch]:
    jobs = [("buildings", partial(surface_examples.of_drive, seed)) for seed in range(buildings)]
    jobs += [("cases", partial(surface_examples.of_cases, seed)) for seed in range(buildings // 3)]
    for path in folders:
        folder = FrameFolder(path)
        if folder.camera is None or folder.layer("mask") is None:
            raise InputError(f"{path} needs depth/ and mask/")
        for start in range(0, len(folder.names), _FRAMES_A_BATCH):
            names = folder.names[start : start + _FRAMES_A_BATCH]
            jobs.append((path.name, partial(surface_examples.of_frames, path, names)))
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(tqdm(pool.map(Batch.of, *zip(*jobs, strict=True)), "Driving", len(jobs)))


def fit(batches: Sequence[Batch]) -> torch.nn.Sequential:
    features, answers, weights = _joined(batches)
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        torch.nn.Linear(2 * len(Cue), _HIDDEN),
        torch.nn.Tanh(),
        torch.nn.Linear(_HIDDEN, len(Chances._fields)),
    )
    optimiser = torch.optim.Adam(network.parameters(), 0.02, weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    directions = torch.zeros(2 * len(Cue))
    directions[_FOR_MIRROR] = 1
    directions[_AGAINST_MIRROR] = -1
    for chosen in torch.multinomial(weights, _STEPS * _BATCH, replacement=True).view(_STEPS, -1):
        is_kept = (torch.rand(_BATCH, len(Cue)) > _DROPPED).repeat(1, 2)
        inputs = features[chosen] * is_kept + _NOISE * torch.randn(_BATCH, 2 * len(Cue))
        logits = network(inputs)
        loss = torch.nn.functional.cross_entropy(logits, answers[chosen])
        stronger = network(inputs + directions * torch.rand_like(inputs).pow(8) / 2)
        loss += (_for_mirror(logits) - _for_mirror(stronger)).relu().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network


def _for_mirror(logits: torch.Tensor) -> torch.Tensor:
    return logits[:, MIRROR] - logits[:, OPENING]


def score(network: torch.nn.Sequential, batches: Sequence[Batch]) -> dict[str, str]:
    rows = {}
    for source in dict.fromkeys(each.source for each in batches):
        features, answers, weights = _joined([each for each in batches if each.source == source])
        with torch.no_grad():
            chances = network(features).softmax(dim=1)
        each_example = list(map(Chances.of, chances.numpy(), features.numpy()))
        is_solid = torch.tensor([each.at_first_sight > LIKELY for each in each_example])
        is_sure = torch.tensor([each.reflector > SURE for each in each_example])
        tests = chances.argmax(dim=1) == answers, is_solid, is_sure
        for number, name in enumerate(Chances._fields):
            if (own := weights * (answers == number)).any():
                rows[f"{source}: {name}"] = [f"{(own * t).sum() / own.sum():.1%}" for t in tests]
    return text_table("held back", ("named rightly", "made solid", "confirmed"), rows)


def write(network: torch.nn.Sequential, origin: str, out: Path) -> None:
    hidden, output = (
        torch.vstack([layer.weight.T, layer.bias]).double().round(decimals=4).tolist()
        for layer in network
        if isinstance(layer, torch.nn.Linear)
    )
    weights = ClassifierWeights([cue.name.lower() for cue in Cue], hidden, output, origin)
    with new_file(out) as partial_file:
        partial_file.write_bytes(msgspec.json.encode(weights) + b"\n")


def _joined(batches: Sequence[Batch]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    features, answers, weights = (
        torch.from_numpy(np.concatenate([getattr(each, name) for each in batches]))
        for name in ("features", "answers", "weights")
    )
    return features.float(), answers, weights.float()
