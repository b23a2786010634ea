"""The README's commands, as they stand there."""

import os
import re
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest

from mirror_perception import DEMO_CLIP
from mirror_perception.core.topics import CAMERAS, info_beside
from mirror_perception.inference.models.store import GET_LARGE
from mirror_perception.messages.images import depth_from
from mirror_perception.recordings.images import read_depth
from support.bags import camera_records, read_bag, write_bag
from support.data import DOORWAY, MIRROR, ROOT, demo_frame, demo_truth, small_clip
from support.drives import GLASS, drive_bag, spans
from support.ros import peer, running

BLOCKS = re.findall(r"```bash\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
COMMANDS = [line.split("#")[0].strip() for block in BLOCKS for line in block.strip().splitlines()]
SET_UP = ("source ", "make setup", "make test", "pip install .", GET_LARGE)
"""`make test` and `make test-oldest` run these on their way here, or in other files."""


def command(start):
    (line,) = (line for line in COMMANDS if line.startswith(start))
    return line


@pytest.fixture
def shell(tmp_path, pipeline):
    """In a stand-in for the clone. PYTHON=true skips the set-up, which other tests stand on."""
    (tmp_path / "Makefile").symlink_to(ROOT / "Makefile")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    path = f"{sys.prefix}/bin:{os.environ['PATH']}"
    env = os.environ | {
        "PATH": path,
        "PYTHON": "true",
        "ROS_PYTHON_CHECK_FIELDS": "0",
        "MAKEFLAGS": "",
    }

    def run(start):
        options = {"cwd": tmp_path, "env": env, "text": True, "timeout": 300}
        return subprocess.check_output(command(start), shell=True, **options)

    return run


def test_every_command_is_tested():
    tested = (
        "make demo",
        "mirror-perception run my_",
        "mirror-perception survey",
        "ros2 launch",
        ".venv/bin/mirror-perception doctor",
    )
    assert [line for line in COMMANDS if not line.startswith(SET_UP + tested)] == []


def test_the_demo_closes_the_mirror_and_not_the_doorway(shell, tmp_path):
    out = tmp_path / "mirror-demo"
    assert f"Report: {out / 'report.html'}" in shell("make demo")
    assert len(list(out.glob("depth/*"))) == len(list(DEMO_CLIP.glob("depth/*")))
    doorway, mirror = (read_depth(out / "depth" / f"{name}.png") for name in (DOORWAY, MIRROR))
    label, truth = demo_truth(MIRROR)
    assert np.array_equal(doorway, demo_frame(DOORWAY).depth.raw)
    assert np.mean(np.abs(mirror - truth.astype(int))[label] < 50) > 0.98
    scores = runpy.run_path(ROOT / "scripts" / "building.py")["score_map"](out / "survey/map.yaml")
    assert int(re.search(r"(\d+) of 13 mirrors", scores)[1]) >= 10
    assert "Doorways closed: 0 of 16" in scores


def test_run_on_a_folder(shell, tmp_path):
    small_clip(tmp_path / "my_frames")
    assert "2 frames, 1 with a mirror" in shell("mirror-perception run my_frames")


def test_run_on_a_bag(shell, tmp_path):
    write_bag(tmp_path / "my_bag", camera_records(2))
    written = re.search(r"Bag: (.*)", shell("mirror-perception run my_bag"))[1]
    assert len(read_bag(tmp_path / written)["/mirror_perception/depth/image"]) == 2


def test_survey_of_a_bag(shell, tmp_path):
    drive_bag(tmp_path / "my_bag")
    printed = shell("mirror-perception survey")
    assert f"Review: {tmp_path / 'hotel/report.html'}" in printed
    assert printed.count("`mirror-perception models get large`") == 1
    assert spans(tmp_path / "hotel/map.yaml") == [pytest.approx(("mirror", 4, 4, *GLASS), abs=0.06)]


def test_doctor_without_a_camera(shell):
    assert "No camera is publishing" in shell(".venv/bin/mirror-perception doctor")


@pytest.mark.skipif(not shutil.which("ros2"), reason="the ROS 2 wheels have no `ros2 launch`")
def test_the_launch_command_corrects_a_realsense(tmp_path, pipeline):
    words = [*command("ros2 launch").split(), "max_age:=30"]
    sourced = ["sh", "-c", '. "$0" && exec "$@"', ROOT / "install/setup.sh", *words]
    frame, (label, truth), topics = demo_frame(MIRROR), demo_truth(MIRROR), CAMERAS["realsense"]
    launched = running(sourced, tmp_path / "log", cwd=tmp_path)
    with launched, peer("", outputs=["depth/image"]) as client:
        messages = client.messages(frame.color, frame.depth.raw, frame.camera).values()
        names = info_beside(topics.rgb), topics.rgb, topics.depth
        depth = depth_from(client.ask(dict(zip(names, messages, strict=True)))["depth/image"])
    assert np.mean(np.abs(depth - truth.astype(int))[label] < 50) > 0.98
