"""What speaks for and against candidate planes. Each cue is a number from 0 to 1 for each plane."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.fitting.candidates import Candidates
from mirror_perception.fitting.readings import Readings, closeness, ramp, unit
from mirror_perception.fitting.rim import Rim
from mirror_perception.fitting.sampled_frame import SampledFrame
from mirror_perception.fitting.symmetry import twin_votes

_SIDES = np.array([(np.cos(a), np.sin(a)) for a in np.arange(8) * np.pi / 4])


def cues_for(
    found: Candidates, rim: Rim, glass: Readings, sampled: SampledFrame
) -> dict[str, Array]:
    planes = found.planes
    edge, beyond = rim.edge.behind(planes), rim.beyond.behind(planes)
    on = closeness(edge)
    nearer = 1 / (planes @ rim.edge.rays.T).clip(min=1e-3) - 1 / rim.edge.inverse
    # What hugs the outline and ends just outside it is more likely a frame than an obstacle.
    thin = ramp(nearer, 0.07, 0.12) * ramp(beyond, -3, -1.5).max(axis=2)
    along_rim = {
        "edge on it": on,
        "edge on it, with a step": on * rim.stepped,
        "edge just in front of it": ramp(edge, -0.5, -1.5) * ramp(edge, -6, -3),
        "surroundings behind it": ramp(beyond, 1.5, 3).mean(axis=2),
        "edge on it, in a bay": on * rim.sunken,
        "edge behind it": ramp(edge, 1.5, 3),
        "edge far behind it, with a step": ramp(nearer * rim.edge.inverse, -0.1, -0.3)
        * rim.stepped,
        "thin edge in front of it": ramp(edge, -1.5, -3) * thin,
        "surroundings on it": closeness(beyond).mean(axis=2),
        "surroundings parallel": closeness(2 * (beyond[..., 0] - beyond[..., 1])),
        "surface beside the edge on it": closeness(rim.beside.behind(planes)).mean(axis=2),
    }
    sides = np.eye(len(_SIDES))[np.argmax(rim.outward @ _SIDES.T, axis=1)]
    normals = unit(planes)
    angles = np.degrees(np.arcsin(np.abs(normals @ sampled.axes.T).clip(max=1)))
    spread = np.einsum("mn,ni,nj->mij", on * rim.weights, rim.outward, rim.outward)
    twins, missing = twin_votes(glass, planes, sampled)
    return {name: values @ rim.weights for name, values in along_rim.items()} | {
        "hardly any edge on it": ramp(on @ rim.weights, 0.22, 0.05),
        "sides with an edge on it": ramp(on * rim.weights @ sides, 0, 0.06).mean(axis=1),
        "edges on it both ways": np.sqrt(2 * np.linalg.eigvalsh(spread)[:, 0].clip(min=0)),
        "loosely held": ramp(np.log(found.deviation + 1e-6), np.log(0.003), np.log(0.05)),
        "glass in front of it": ramp(glass.behind(planes), -2, -4).mean(axis=1),
        "upright": ramp(angles[:, 0], 6, 1),
        "square with the room": ramp(angles[:, 1:].min(axis=1), 8, 1),
        "lying": ramp(angles[:, 0], 12, 45),
        "seen edge on": ramp(normals @ unit(glass.rays.mean(axis=0)), 0.55, 0.15),
        # Never negative: depth that a driver has filled in is symmetric about no plane at all.
        "symmetry": np.sqrt((twins.mean(axis=1) - missing.mean(axis=1)).clip(min=0)),
    }
