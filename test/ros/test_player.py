import subprocess

import numpy as np
import pytest
from sensor_msgs.msg import Image

from mirror_perception import DEMO_CLIP
from mirror_perception.messages.images import depth_from
from mirror_perception.recordings.images import read_depth
from support.bags import camera_records, write_bag
from support.data import DOORWAY, MIRROR, demo_frame, demo_truth, small_clip
from support.ros import PROGRAM, new_namespace, node_command, peer, quick, running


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


@pytest.mark.parametrize("packed", [False, True], ids=["raw", "compressed"])
def test_a_bag_is_played_to_the_node_with_its_own_headers(tmp_path, wall_model, packed):
    bag, namespace = write_bag(tmp_path / "bag", camera_records(packed=packed)), new_namespace()
    play = [*PROGRAM, "play", bag, "--rate", "5", "--ros-args", "-r", f"__ns:={namespace}"]
    node = node_command(namespace, *quick(wall_model))
    with running(node, tmp_path / "node"), peer(namespace, outputs=["depth/image"]) as client:
        client.until_status("No images")
        with running(play, tmp_path / "log") as player:
            answers = client.received["depth/image"]
            client.until(lambda: answers and answers[-1].header.stamp.nanosec == 300_000_000)
            assert player.wait(60) == 0
    assert (answers[-1].header.stamp.sec, answers[-1].header.frame_id) == (100, "optical")
    assert depth_from(answers[-1]).max() < 2020


def test_the_demo_through_the_node_closes_the_mirror_and_not_the_doorway(tmp_path, pipeline):
    command = [*PROGRAM, "demo", "--ros", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)
    assert f"Report: {tmp_path / 'report.html'}" in done.stdout
    assert len(list(tmp_path.glob("depth/*"))) == len(list(DEMO_CLIP.glob("depth/*")))
    doorway, mirror = (read_depth(tmp_path / "depth" / f"{name}.png") for name in (DOORWAY, MIRROR))
    label, truth = demo_truth(MIRROR)
    assert np.array_equal(doorway, demo_frame(DOORWAY).depth.raw)
    assert np.mean(np.abs(mirror - truth.astype(int))[label] < 50) > 0.98
