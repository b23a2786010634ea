"""Ranks a rim's candidate planes by their cues, and says how far the best can be trusted."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.fitting.candidates import Candidates, disagreement
from mirror_perception.fitting.readings import Readings, ramp

WEIGHTS_FILE = Path(__file__).parents[1] / "data" / "fitting.json"
AGAINST = {
    "bias",
    "edge behind it",
    "edge far behind it, with a step",
    "edge just in front of it",
    "edge on it, in a bay",
    "glass in front of it",
    "hardly any edge on it",
    "loosely held",
    "looseness",
    "lying",
    "seen edge on",
    "thin edge in front of it",
}
"""The cues and features whose weights are negative."""
_TELLING = ("edge on it, with a step", "hardly any edge on it", "symmetry")
"""The cues that the confidence takes too. With all of them, it refuses more right planes."""
_RIVAL = 0.15
"""Metres by which a plane differs from the best, to count as another answer."""
_CLEAR_LEAD = 6.0


class Weights(msgspec.Struct, frozen=True):
    """By name; the first two are log-odds. `make fitting` fits them again."""

    cues: dict[str, float]
    confidence: dict[str, float]
    relief: dict[str, float]
    """Metres that the glass stands out, for each metre of the relief around it."""
    origin: str


@dataclass(frozen=True, eq=False)
class Ranking:
    planes: Array
    """(M, 3) coefficients, the best first."""
    features: dict[str, float]
    """Of the best, for its confidence."""

    def confidence(self, weights: dict[str, float]) -> float:
        """The chance that the best plane is within 10 cm of the glass."""
        odds = sum(weights[name] * value for name, value in self.features.items())
        return float(1 / (1 + np.exp(-odds)))


@cache
def shipped_weights() -> Weights:
    return msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=Weights)


def rank(
    found: Candidates, cues: dict[str, Array], glass: Readings, weights: dict[str, float]
) -> Ranking:
    score = np.asarray(sum(weights[name] * values for name, values in cues.items()))
    order = np.argsort(-score, kind="stable")
    planes, score = found.planes[order], score[order]
    rivalry = ramp(disagreement(planes, planes[0], glass.rays), _RIVAL / 2, _RIVAL)
    lead = np.min(score[0] - score + _CLEAR_LEAD * (1 - rivalry))
    # Candidates that nearly agree are one answer, and their mean is steadier than any of them.
    shares = np.exp(score - score[0]) * (rivalry < 0.5)
    planes[0] = shares @ planes / shares.sum()
    looseness = np.log(max(found.deviation[order[0]] / 0.008, 1))
    features = {"bias": 1.0, "lead": min(lead, _CLEAR_LEAD), "looseness": looseness}
    features |= {name: cues[name][order[0]] for name in _TELLING}
    return Ranking(planes, {name: float(value) for name, value in features.items()})
