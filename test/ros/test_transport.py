"""Cameras and subscribers of every kind, around one node whose settings never change."""

import signal
import sys
import time
from itertools import count

import cv2
import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from mirror_perception.messages import COMPRESSED_IMAGE
from mirror_perception.messages.images import depth_from
from mirror_perception.ros.messages import to_ros
from mirror_perception.ros.publishers import LATCHED
from support.messages import compressed_color, compressed_depth, encoded, packed
from support.ros import new_namespace, node_command, node_with_peer, peer, quick, running, values_of
from support.walls import CAMERA, mirror_scene

COLOR, DEPTH = mirror_scene()
SOME = ("depth/image", "mirrors")
QOS = pytest.mark.parametrize("qos", [5, qos_profile_sensor_data], ids=["reliable", "best effort"])


@pytest.fixture(scope="module")
def namespace(tmp_path_factory, wall_model):
    namespace, log = new_namespace(), tmp_path_factory.mktemp("node") / "log"
    with running(node_command(namespace, *quick(wall_model)), log):
        yield namespace
    assert "Traceback" not in log.read_text()


@pytest.fixture
def client(namespace):
    with peer(namespace, outputs=SOME) as client:
        yield client


def is_solid(answers):
    return np.abs(depth_from(answers["depth/image"]) / 2000 - 1).max() < 0.01


def sized(client, size):
    pictures = (cv2.resize(p, size, interpolation=cv2.INTER_NEAREST) for p in (COLOR, DEPTH))
    return client.messages(*pictures, CAMERA.resized(size))


def as_transports(messages, color, depth):
    head = {"header": messages["depth/image"].header}
    return {
        "rgb/camera_info": messages["rgb/camera_info"],
        "rgb/image/compressed": to_ros(COMPRESSED_IMAGE, head | color),
        "depth/image/compressedDepth": to_ros(COMPRESSED_IMAGE, head | depth),
    }


@QOS
def test_a_camera_that_starts_later_and_restarts_at_another_size(namespace, qos):
    for size in ((160, 120), (192, 108)):
        with peer(namespace, qos, SOME) as client:
            answers = client.ask(sized(client, size))
        assert answers["depth/image"].width == size[0]
        assert is_solid(answers)


@QOS
def test_a_camera_that_was_there_first_and_sent_its_info_once(tmp_path, wall_model, qos):
    with peer(namespace := new_namespace(), qos, SOME) as client:
        info = (messages := client.messages()).pop("rgb/camera_info")
        client.node.create_publisher(type(info), "depth/camera_info", LATCHED).publish(info)
        client.send(messages)
        with running(node_command(namespace, *quick(wall_model)), tmp_path / "log"):
            assert is_solid(client.ask(messages))


@pytest.mark.parametrize(
    ("codec", "unit"), [("png", np.uint16(1)), ("png", np.float32(0.001)), ("rvl", np.uint16(1))]
)
def test_a_camera_that_offers_only_compressed_images(client, codec, unit):
    images = compressed_color(COLOR, "jpeg"), compressed_depth(DEPTH * unit, codec)
    depth = depth_from(client.ask(as_transports(client.messages(), *images))["depth/image"])
    assert depth.dtype == unit.dtype
    assert depth / unit == pytest.approx(2000, abs=20)


def test_a_transport_that_is_asked_for_is_the_only_one_taken(tmp_path, wall_model):
    asked = "rgb_transport:=compressed", "depth_transport:=compressedDepth"
    with node_with_peer(tmp_path / "log", *quick(wall_model), *asked, outputs=SOME) as client:
        raw = client.messages()
        both = raw | as_transports(raw, compressed_color(COLOR), compressed_depth(DEPTH))
        assert is_solid(client.ask(both))
        assert client.publishers["rgb/image"].get_subscription_count() == 0


def test_a_jpeg_on_the_depth_topic_is_refused_pointing_to_compressed_depth(client):
    messages, jpeg = client.messages(), packed("jpeg", encoded(np.uint8(DEPTH // 20), ".jpg"))
    head = {"header": messages.pop("depth/image").header}
    messages["depth/image/compressed"] = to_ros(COMPRESSED_IMAGE, head | jpeg)
    assert "use the compressedDepth transport" in client.until_status("JPEG", messages).message


def test_swapped_topics_are_named(client):
    messages = client.messages()
    messages["rgb/image"], messages["depth/image"] = messages["depth/image"], messages["rgb/image"]
    assert values_of(client.until_status("topics swapped?", messages))["state"] == "bad frame"


def test_a_constant_offset_is_measured_and_a_silent_stream_is_named(client):
    def offset():
        messages = client.messages(seconds=time.monotonic())
        messages["rgb/image"] = client.messages(seconds=time.monotonic() + 0.5)["rgb/image"]
        return messages

    def measured():
        values = values_of(client.until_status("No pairs", offset, every=0.03))
        return float(values["stamp offset (s)"]) == pytest.approx(0.5, abs=0.05)

    client.until(measured)
    only_color = {"rgb/image": client.messages()["rgb/image"]}
    silent = client.until_status(f"on {client.node.get_namespace()}/depth/image:", only_color)
    assert "align_depth.enable:=true" in silent.message


def test_zero_stamps_are_answered(client):
    assert is_solid(client.ask(client.messages(seconds=0)))


@pytest.mark.parametrize("simulated", [False, True], ids=["wall time", "simulated time"])
def test_a_bag_that_loops_carries_on_and_its_tracks_are_forgotten(tmp_path, wall_model, simulated):
    parameters, ids = (*quick(wall_model), f"use_sim_time:={simulated}"), []
    with node_with_peer(tmp_path / "log", *parameters, outputs=SOME) as client:
        for seconds in (50, 51, 50.5, 51.5):
            messages = client.messages(seconds=seconds)
            clock = {"/clock": Clock(clock=messages["depth/image"].header.stamp)}
            ids.append(client.ask(clock | messages)["mirrors"].mirrors[0].id)
        client.until_status("No images")
    assert ids == [1, 1, 2, 2]


@pytest.mark.parametrize("size", [(640, 480), (2048, 1536)])
def test_large_outputs_reach_a_best_effort_subscriber(client, size):
    client.listen(Image, "mirror_perception/overlay", "overlay", qos_profile_sensor_data)
    client.until(lambda: len(client.received["overlay"]) >= 2, sized(client, size), every=0.6)
    assert len(client.received["overlay"][-1].data) == size[0] * size[1] * 3


SUBSCRIBER = """
import rclpy, sys
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("stalled")
for qos in (5, rclpy.qos.qos_profile_sensor_data):
    node.create_subscription(Image, sys.argv[1], lambda _, q=qos: print(q == 5, flush=True), qos)
rclpy.spin(node)
"""


def test_a_stalled_subscriber_holds_nobody_up(client, namespace, tmp_path):
    log, stamps = tmp_path / "log", count(10_000)
    command = [sys.executable, "-c", SUBSCRIBER, f"{namespace}/mirror_perception/depth/image"]
    with running(command, log) as other:
        messages = sized(client, (640, 480))
        client.until(lambda: {"True", "False"} <= {*log.read_text().split()}, messages)
        other.send_signal(signal.SIGSTOP)
        try:
            # More than the queues and the shared memory hold. Each is sent only once.
            for _ in range(40):
                stamp = messages["depth/image"].header.stamp
                stamp.sec = messages["rgb/image"].header.stamp.sec = next(stamps)
                client.send(messages)
                assert is_solid(client.until(lambda stamp=stamp: client.answers(stamp)))
        finally:
            other.send_signal(signal.SIGCONT)
