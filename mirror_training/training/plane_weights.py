"""Fits the weights that choose among a mirror's candidate planes, and those of its confidence."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import torch
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import InputError
from mirror_perception.core.files import new_file
from mirror_perception.core.regions import regions_of
from mirror_perception.fitting.candidates import Candidates, propose
from mirror_perception.fitting.cues import cues_for
from mirror_perception.fitting.mounting import on_glass, relief_of, with_relief
from mirror_perception.fitting.plane_fit import FEWEST_STATIONS, GLASS_SAMPLES
from mirror_perception.fitting.ranking import AGAINST, Ranking, Weights, rank
from mirror_perception.fitting.readings import Readings
from mirror_perception.fitting.rim import Rim, rim_of
from mirror_perception.fitting.sampled_frame import SampledFrame
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import read_depth, read_mask
from mirror_training.evaluation.confidence import whole_and_halves

_LEAST_SHARE = 0.004
_HALF_WEIGHT = 0.15
_PRIOR_DEVIATION = 4.0
_RIDGE = 0.005
_FEWEST = 50
_HELD_BACK = 4
"""One frame in this many is kept out of a first fit, to score it."""


@dataclass(frozen=True, eq=False)
class Problem:
    """One region's candidates, and the true depth at its sample of glass."""

    found: Candidates
    cues: dict[str, Array]
    rim: Rim
    glass: Readings
    truth: Array
    is_whole: bool
    is_held_back: bool
    folder: Path

    def errors(self, plane: Array, relief: dict[str, float] | None = None) -> Array:
        plane = on_glass(plane, self.rim, self.glass)
        plane = plane if relief is None else with_relief(plane, self.rim, relief)
        depths = 1 / (self.glass.rays @ plane).clip(min=1e-3)
        return np.asarray(np.abs(depths - self.truth)[np.isfinite(self.truth)])

    @cached_property
    def scores(self) -> list[float]:
        """Of each candidate, the share of the glass that it puts within 5 cm."""
        return [float(np.mean(self.errors(plane) <= 0.05)) for plane in self.found.planes]

    def ranked(self, weights: dict[str, float]) -> Ranking:
        return rank(self.found, self.cues, self.glass, weights)


def fit_weights(folders: Sequence[Path], out: Path) -> str:
    """Writes the weights, fitted on everything. Returns a line for each folder, with the share of
    pixels within 5 cm on frames that a first fit had not seen."""
    problems = {folder: list(problems_in(folder)) for folder in folders}
    every = [problem for each in problems.values() for problem in each]
    if len(every) < _FEWEST:
        raise InputError(f"the folders hold {len(every)} mirrors with a rim; it takes {_FEWEST}")
    trial, lines = _fitted([p for p in every if not p.is_held_back], ""), []
    for folder, each in problems.items():
        held = [p for p in each if p.is_held_back and p.is_whole]
        errors = [p.errors(p.ranked(trial.cues).planes[0], trial.relief) for p in held]
        shares = [np.mean(each <= 0.05) for each in errors]
        lines += [f"{folder}: {np.mean(shares):.1%} within 5 cm on {len(held)}"] if held else []
    names = ", ".join(folder.resolve().name for folder in folders)
    origin = f"mirror-training fit, on {sum(p.is_whole for p in every)} masks of {names}"
    encoded = msgspec.json.encode(_fitted(every, origin))
    with new_file(out) as staging:
        staging.write_bytes(msgspec.json.format(encoded) + b"\n")
    return "\n".join(lines)


def problems_in(path: Path) -> Iterator[Problem]:
    folder = FrameFolder(path)
    masks, truths = folder.layer("given") or folder.layer("mask"), folder.layer("truth")
    if folder.camera is None or masks is None or truths is None:
        raise InputError(f"{path} needs depth/, mask/ and truth/, as cut and render write them")
    for name in tqdm(folder.names, "Reading", unit="frame"):
        frame, truth = folder.read(name), Depth(read_depth(truths[name])).metres
        assert frame.depth is not None
        assert frame.camera is not None
        # `cut` names all that it takes from one frame alike, up to a hyphen.
        is_held_back = zlib.crc32(name.partition("-")[0].encode()) % _HELD_BACK == 0
        for number, mask in enumerate(whole_and_halves(read_mask(masks[name]))):
            sampled = SampledFrame(mask, frame.depth.metres, frame.camera)
            for region in regions_of(mask, 1, round(_LEAST_SHARE * mask.size)):
                pixels, rim = region.sample(GLASS_SAMPLES), rim_of(region, sampled)
                if len(rim) < FEWEST_STATIONS or np.isfinite(truth[pixels]).mean() < 0.5:
                    continue
                glass = sampled.read(*pixels)
                if len((found := propose(rim, glass, sampled.axes)).planes):
                    cues = cues_for(found, rim, glass, sampled)
                    marks = number == 0, is_held_back, path
                    yield Problem(found, cues, rim, glass, truth[pixels], *marks)


def _fitted(problems: Sequence[Problem], origin: str) -> Weights:
    cues = _cue_weights(problems)
    rankings = [problem.ranked(cues) for problem in problems]
    relief = _relief_weights(problems, rankings)
    return Weights(cues, _confidence_weights(problems, rankings), relief, origin)


def _importance(problems: Sequence[Problem]) -> Array:
    """Each folder counts the same."""
    sizes = Counter(problem.folder for problem in problems)
    shares = [(1 if p.is_whole else _HALF_WEIGHT) / sizes[p.folder] for p in problems]
    return np.array(shares) * max(sizes.values())


def _relief_weights(problems: Sequence[Problem], rankings: Sequence[Ranking]) -> dict[str, float]:
    """Robust least squares on how far the truth stands out from each chosen plane."""
    reliefs, offsets = [], []
    for problem, ranking in zip(problems, rankings, strict=True):
        plane = on_glass(ranking.planes[0], problem.rim, problem.glass)
        reliefs.append(relief_of(plane, problem.rim))
        heights = 1 - problem.glass.rays @ plane * problem.truth
        offsets.append(np.nanmedian(heights) / np.linalg.norm(plane))
    x, y = np.array([[*relief.values()] for relief in reliefs]), np.array(offsets)
    weights, importance = np.zeros(x.shape[1]), _importance(problems)
    for _ in range(20):
        weighted = x.T * importance / np.square(1 + np.square((y - x @ weights) / 0.05))
        weights = np.linalg.solve(weighted @ x + _RIDGE * np.eye(len(weights)), weighted @ y)
    return dict(zip(reliefs[0], (weights.round(2) + 0).tolist(), strict=True))


def _cue_weights(problems: Sequence[Problem]) -> dict[str, float]:
    """A softmax over each region's candidates, which makes those within 5 cm likely."""
    names, most = list(problems[0].cues), max(len(p.found.planes) for p in problems)
    cues, right = np.zeros((len(problems), most, len(names))), np.zeros((len(problems), most))
    absent = np.full(right.shape, -np.inf)
    for row, problem in enumerate(problems):
        count = len(problem.found.planes)
        cues[row, :count], absent[row, :count] = np.column_stack([*problem.cues.values()]), 0
        right[row, :count] = problem.scores
    x, good, bias, counts = map(torch.from_numpy, (cues, right, absent, _importance(problems)))

    def loss(weights: torch.Tensor) -> torch.Tensor:
        # The floor keeps a region with no right candidate from deciding anything.
        return -counts @ torch.log((torch.softmax(x @ weights + bias, 1) * good).sum(1) + 0.05)

    return _minimised(loss, names)


def _confidence_weights(
    problems: Sequence[Problem], rankings: Sequence[Ranking]
) -> dict[str, float]:
    """Logistic regression."""
    x = torch.tensor([[*ranking.features.values()] for ranking in rankings], dtype=torch.float64)
    errors = (p.errors(r.planes[0]).mean() for p, r in zip(problems, rankings, strict=True))
    signs = torch.tensor([1.0 if error <= 0.1 else -1.0 for error in errors])
    counts = torch.from_numpy(_importance(problems))
    return _minimised(
        lambda weights: counts @ torch.nn.functional.softplus(-signs * (x @ weights)),
        list(rankings[0].features),
    )


def _minimised(loss: Callable[[torch.Tensor], torch.Tensor], names: list[str]) -> dict[str, float]:
    """With a Gaussian prior around zero. Each weight keeps the sign that its cue is meant to have:
    free ones fit these frames better, and real mirrors worse."""
    signs = torch.tensor([-1.0 if name in AGAINST else 1.0 for name in names])
    roots = torch.ones(len(names), dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([roots], max_iter=300, line_search_fn="strong_wolfe")

    def closure() -> torch.Tensor:
        optimiser.zero_grad()
        weights = signs * roots.square()
        total = loss(weights) + weights.square().sum() / (2 * _PRIOR_DEVIATION**2)
        total.backward()
        return total

    optimiser.step(closure)
    return dict(zip(names, (signs * roots.square()).round(decimals=2).add(0).tolist(), strict=True))
