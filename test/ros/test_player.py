import subprocess
import sys

import numpy as np
from sensor_msgs.msg import Image

from mirror_perception import DEMO_CLIP
from mirror_perception.recordings.images import read_depth
from mirror_perception.ros.images import depth_from
from support.data import DOORWAY, MIRROR, demo_frame, demo_truth, small_clip
from support.ros import new_namespace, peer, running

PROGRAM = (sys.executable, "-m", "mirror_perception")


def test_every_frame_is_published_in_order_and_then_it_exits(tmp_path):
    namespace, received = new_namespace(), []
    command = [*PROGRAM, "play", small_clip(tmp_path / "clip"), "--ros-args"]
    command += ["-r", f"depth/image:={namespace}/seen"]
    with running(command, tmp_path / "log") as process, peer(namespace, outputs=()) as client:
        client.node.create_subscription(Image, "seen", received.append, 5)
        client.until(lambda: len(received) == 2)
        assert process.wait(60) == 0
    for message, name in zip(received, (DOORWAY, MIRROR), strict=True):
        assert np.array_equal(depth_from(message), demo_frame(name).depth.raw)
    assert "2/2" in (tmp_path / "log").read_text()


def test_the_demo_through_the_node_closes_the_mirror_and_not_the_doorway(tmp_path, pipeline):
    command = [*PROGRAM, "demo", "--ros", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)
    assert f"Report: {tmp_path / 'report.html'}" in done.stdout
    assert len(list(tmp_path.glob("depth/*"))) == len(list(DEMO_CLIP.glob("depth/*")))
    doorway, mirror = (read_depth(tmp_path / "depth" / f"{name}.png") for name in (DOORWAY, MIRROR))
    label, truth = demo_truth(MIRROR)
    assert np.array_equal(doorway, demo_frame(DOORWAY).depth.raw)
    assert np.mean(np.abs(mirror - truth.astype(int))[label] < 50) > 0.98
