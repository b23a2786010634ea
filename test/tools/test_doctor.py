"""`doctor` beside a live camera."""

import time

import pytest

from mirror_perception.core.topics import CAMERAS, info_beside
from support.ros import PROGRAM, new_namespace, peer, running
from support.walls import mirror_scene

COLOR, DEPTH = mirror_scene()
ORBBEC = CAMERAS["orbbec"]


def unregistered(messages):
    messages[ORBBEC.depth].header.frame_id = "ir"


def unsynchronised(messages):
    messages[ORBBEC.rgb].header.stamp.sec += 7


@pytest.mark.parametrize(
    ("depth", "change", "status", "advice"),
    [
        (DEPTH, None, 0, "ros2 launch mirror_perception perception.launch.py camera:=orbbec\n"),
        (DEPTH, unregistered, 1, "depth_registration:=true"),
        (DEPTH, unsynchronised, 1, "s from depth's. Synchronise"),
        (DEPTH * 10, None, 1, "another unit; depth_scale 0.0001 would fit"),
    ],
)
def test_it_says_what_to_change(tmp_path, depth, change, status, advice):
    def frame():
        messages = client.messages(COLOR, depth, seconds=time.monotonic()).values()
        messages = dict(
            zip((info_beside(ORBBEC.rgb), ORBBEC.rgb, ORBBEC.depth), messages, strict=True)
        )
        if change:
            change(messages)
        return messages

    command, log = [*PROGRAM, "doctor", "--only", "topics"], tmp_path / "log"
    with peer(new_namespace(), outputs=()) as client, running(command, log) as doctor:
        client.until(lambda: doctor.poll() is not None, frame, every=0.1)
    assert advice in log.read_text()
    assert doctor.returncode == status
