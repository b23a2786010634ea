import numpy as np
import pytest
from sensor_msgs.msg import Image

from mirror_perception.messages.images import depth_from
from support.bags import camera_records, write_bag
from support.data import DOORWAY, MIRROR, demo_frame, small_clip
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
