"""The rules by which a survey accepts, doubts or rejects a surface."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import DOORWAY, IN_OPENING, LOWEST_SILL, NEAR_OPENING, Kind
from mirror_perception.mapping.surface import Surface, flattened
from mirror_perception.survey.views import covered

_HIGH_SILL = 0.15
_ASYMMETRIC, _SYMMETRIC, _BEYOND_DOUBT = 0.5, 0.75, 0.9
_FEWEST_TELLING = 20
_CLEAR_OF_IT, _LONGEST_STEP = 0.25, 1.0


class Verdict(Enum):
    ACCEPTED = "accepted"
    DOUBTFUL = "doubtful"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Evidence:
    hits: int = 0
    views: int = 0
    """Clear ones that show it, of which the network found most of it in `hits`."""
    detections: int = 0
    planes: int = 0
    doorways: int = 0
    """How many of its detections were fitted as each."""
    twins: float | None = None
    telling_twins: int = 0
    """The share of what it shows that has a twin before it, and how many of those are telling."""
    sill: float = 0.0
    """Metres from the floor to its lower edge, if something solid was seen there."""


def judge(seen: Evidence) -> tuple[Verdict, str]:
    """A false mirror with a sill blocks no robot's way, so less is asked of it."""
    twins, has_sill = seen.twins or 0.0, seen.sill >= LOWEST_SILL
    is_telling, is_usual = (
        seen.telling_twins >= _FEWEST_TELLING,
        seen.hits >= max(3, seen.views / 2),
    )
    is_often = seen.hits >= max(3, seen.views / 4)
    if twins >= _SYMMETRIC and ((has_sill and seen.hits >= 2) or (is_telling and is_often)):
        return Verdict.ACCEPTED, "the network found it, and it shows the room before it"
    is_symmetric = twins >= _BEYOND_DOUBT
    if is_symmetric and seen.sill >= (LOWEST_SILL if is_telling else _HIGH_SILL):
        return Verdict.ACCEPTED, "it shows the room before it"
    if is_symmetric and is_telling:
        return Verdict.DOUBTFUL, "it shows the room before it, but has no sill, like a doorway"
    if not seen.detections and has_sill and (seen.twins is None or twins >= _SYMMETRIC):
        return Verdict.DOUBTFUL, "the depth passes through a wall here, as it would at a window"
    if not seen.detections:
        return Verdict.REJECTED, "nothing speaks for it"
    if seen.doorways > seen.planes:
        return Verdict.REJECTED, DOORWAY
    if seen.twins is not None and seen.twins < _ASYMMETRIC:
        verdict = Verdict.DOUBTFUL if is_usual else Verdict.REJECTED
        return verdict, "what it shows is not the room before it"
    if not seen.planes:
        return Verdict.DOUBTFUL, "no plane could be fitted, so its place is a guess"
    if is_usual:
        return Verdict.ACCEPTED, "the network found it in most views"
    return Verdict.DOUBTFUL, "the network found it in few views"


def overrule(surface: Surface, paths: Sequence[Array], known: Sequence[Surface]) -> str:
    """Why it is no mirror, whatever was seen; empty if nothing says so."""
    openings = (each for each in known if each.kind is Kind.OPENING)
    if any(covered(surface, each, NEAR_OPENING) > 0.5 for each in openings):
        return IN_OPENING
    return "the robot drove through it" * any(_crosses(path, surface) for path in paths)


def _crosses(path: Array, surface: Surface) -> bool:
    """It must get clear of it on both sides, in steps that are no jumps."""
    u, v, gap = flattened(path, surface.pose).T
    (left, low), (right, high) = surface.bounds
    for first, second in pairwise(np.flatnonzero(np.abs(gap) > _CLEAR_OF_IT).tolist()):
        if gap[first] * gap[second] < 0:
            at = first + np.abs(gap[first : second + 1]).argmin()
            step = np.linalg.norm(np.diff(path[first : second + 1], axis=0), axis=1).max()
            # The robot's body reaches from the floor to its camera.
            if left + 0.1 < u[at] < right - 0.1 and low < v[at] < high + 2 and step < _LONGEST_STEP:
                return True
    return False
