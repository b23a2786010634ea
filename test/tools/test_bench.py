"""That the benchmark measures what it says. How fast anything is, no test asks."""

import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

from mirror_perception import Pipeline, SurfaceMap
from mirror_perception.core.settings import Settings
from mirror_perception.tools.bench.stages import STAGES, afresh, time_pipeline
from mirror_perception.tools.bench.video import swaying_video


def test_the_video_turns_as_a_camera_would():
    pipeline = Pipeline(Settings("none", "none"), SurfaceMap())
    frames = islice(swaying_video((320, 180)), 16)
    *_, pose = (pipeline.locate(afresh(frame)).pose for frame in frames)
    assert pose.epoch == 0
    assert np.degrees(pose.matrix[0, 2]) == pytest.approx(5, abs=0.3)
    assert np.abs(pose.matrix[:3, 3]).max() < 0.02


def test_each_stage_is_timed_in_a_process_of_its_own(pipeline):
    timing = time_pipeline(Settings(), (320, 240))
    assert tuple(timing.stages) == STAGES
    assert timing.backend == pipeline.segmenter.networks["mirror"].backend
    assert timing.peak_bytes > 50e6
    assert timing.outputs["mirror"].max() > 0.9


@pytest.mark.slow
def test_the_node_makes_the_mirror_solid_and_the_relay_does_not(pipeline):
    command = [
        sys.executable,
        "-m",
        "mirror_perception",
        "bench",
        "--only",
        "lidar",
        "--seconds",
        "2",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)
    rows = {line[:38].strip(): line[38:].split() for line in done.stdout.splitlines()}
    (relayed, relayed_solid, *_), (answered, solid, *_) = (
        [float(cell.rstrip("%")) for cell in rows[f"640x480, {name}"][:2]]
        for name in ("relay", "TF and a lidar")
    )
    assert relayed > relayed_solid == 0
    assert answered == solid > 0
    assert "A 40 Hz scan takes" in done.stdout
