"""Scores the live map and the survey in buildings whose floor plans the classifier never saw.

Usage: random_buildings.py [FIRST_SEED [COUNT [RATE]]]. A stand-in plays the network.
"""

import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from mirror_perception import Pipeline, Settings, SurfaceMap
from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import SurfaceState
from mirror_perception.mapping.map_format import parse_map
from mirror_perception.mapping.map_text import new_map_text
from mirror_perception.mapping.surface import lifted
from mirror_perception.survey.findings import Verdict, find_mirrors
from mirror_perception.survey.recording import LEAST_PERIOD, Recording
from mirror_perception.survey.stored_view import StoredView
from mirror_training.evaluation import floor_plans
from mirror_training.scenes.detectors import Detector
from mirror_training.scenes.floor_plan import FloorPlan
from mirror_training.scenes.random_drives import RandomDrive

FIRST_SEED = 1000
COUNT = 10
RATE = 10


def drive_through(seed: int, rate: float) -> tuple[FloorPlan, dict[str, list[Array]]]:
    """The ends of what was confirmed: at any time of the drive, at its end, and by the survey."""
    drive = RandomDrive(seed, is_varied=False)
    drive.detector = Detector(recall=0.9, eagerness=0.3, false_alarms=0.1, knows_glass=True)
    surface_map = SurfaceMap()
    pipeline = Pipeline(Settings("none", "none"), surface_map)
    found: dict[str, list[Array]] = {"ever": []}
    with threadpool_limits(1), tempfile.TemporaryFile(buffering=0) as spool:
        recording = Recording(spool, pipeline)
        for number, moment in enumerate(drive.moments(rate)):
            view = pipeline.locate(moment.frame)
            assert view is not None
            seen = pipeline.fit(moment.frame, view, moment.segmentation(pipeline))
            if moment.scan is not None:
                surface_map.add_scan(*moment.scan)
            pipeline.update(view, seen)
            confirmed = (m for m in surface_map.mirrors() if m.state is SurfaceState.CONFIRMED)
            found["live"] = [floor_plans.ends_of(each.outline) for each in confirmed]
            found["ever"] += found["live"]
            if number % max(round(rate * LEAST_PERIOD), 1) == 0:
                stored = StoredView.of(spool, "", view, moment.frame.color, seen.proposals)
                stored.pose = view.pose.matrix
                recording.timeline.append(stored)
        recording.paths.append(np.array([each.position for each in recording.keyframes]))
        findings = find_mirrors(recording, parse_map(new_map_text("map"), Path()))
    accepted = (each.surface for each in findings if each.verdict is Verdict.ACCEPTED)
    found["survey"] = [floor_plans.ends_of(lifted(each.outline, each.pose)) for each in accepted]
    return drive.plan, found


def score(seed: int, rate: float) -> Counter[str]:
    plan, found = drive_through(seed, rate)
    counts = Counter({"mirrors": len(plan.mirrors)})
    counts["doorways"] = sum(not door.sill for door in plan.doorways)
    for name, surfaces in found.items():
        counts[f"{name}: doorways closed"] = len(floor_plans.closed_doorways(plan, surfaces))
        is_false = any(floor_plans.stands_free(plan, each) for each in surfaces)
        counts[f"{name}: buildings with a false wall"] = is_false
    for name in "live", "survey":
        errors = floor_plans.errors(plan, found[name]).values()
        counts[f"{name}: surfaces"] = len(found[name])
        counts[f"{name}: within 10 cm"] = sum(each <= floor_plans.NEAR_ENOUGH for each in errors)
    return counts


if __name__ == "__main__":
    given = [int(each) for each in sys.argv[1:]]
    first, count, rate = (*given, *(FIRST_SEED, COUNT, RATE)[len(given) :])
    totals = Counter[str]()
    with ProcessPoolExecutor() as pool:
        for counts in pool.map(score, range(first, first + count), repeat(rate)):
            totals.update(counts)
    print(*(f"{name:<40}{int(total)}" for name, total in sorted(totals.items())), sep="\n")
