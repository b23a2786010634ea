"""The real node, in its own process."""

import signal
import subprocess
import time
from contextlib import contextmanager
from itertools import islice

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

from mirror_perception.benchmark.video import swaying_video
from mirror_perception.materials import MIRROR as MIRROR_CLASS
from mirror_perception.ros.images import depth_from, pixels_of
from mirror_perception.ros.messages import mirrors_from
from support.data import MIRROR, demo_frame
from support.ros import NODE, new_namespace, peer, running

FRAME = demo_frame(MIRROR)
INPUTS = FRAME.color, FRAME.depth.raw, FRAME.camera


@contextmanager
def node_with_peer(log, *parameters, **options):
    namespace = new_namespace()
    arguments = [word for parameter in parameters for word in ("-p", parameter)]
    command = [*NODE, "--ros-args", "-r", f"__ns:={namespace}", *arguments]
    with running(command, log), peer(namespace, **options) as client:
        yield client


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("node") / "log"


@pytest.fixture(scope="module")
def client(log, pipeline):
    # The limit is loose, so that a busy test machine does not trip it.
    with node_with_peer(log, "max_age:=30") as client:
        yield client


def test_outputs_are_the_pipelines_with_the_depths_header(client, pipeline):
    sent = client.messages(*INPUTS)
    answers, expected = client.ask(sent), pipeline.process(FRAME)
    assert all(message.header == sent["depth/image"].header for message in answers.values())
    assert np.abs(depth_from(answers["depth/image"]) - expected.depth.raw.astype(int)).max() <= 1
    assert answers["depth/camera_info"] == sent["rgb/camera_info"]
    assert np.array_equal(pixels_of(answers["mask"], "")[..., 0], expected.mask * 255)
    assert np.array_equal(pixels_of(answers["materials"], "")[..., 0], expected.materials)
    (mirror,) = mirrors_from(answers["mirrors"])
    assert mirror.plane.normal == pytest.approx(expected.mirrors[0].plane.normal, abs=1e-3)
    assert answers["overlay"].encoding == answers["materials/color"].encoding == "rgb8"


@pytest.mark.parametrize("every_frame", [False, True], ids=["two rates", "segment_every_frame"])
def test_a_burst_is_answered_from_the_tracked_mirror_unless_asked_otherwise(
    tmp_path, pipeline, every_frame
):
    video = list(islice(swaying_video((320, 240)), 8))
    parameters = "max_age:=30", f"segment_every_frame:={every_frame}"
    with node_with_peer(tmp_path / "log", *parameters) as client:
        client.ask(client.messages(video[0].color, video[0].depth.raw, video[0].camera))
        burst = [client.messages(frame.color, frame.depth.raw, frame.camera) for frame in video]
        for messages in burst:
            client.send(messages)
            time.sleep(0.02)
        stamps = [messages["depth/image"].header.stamp for messages in burst]
        client.until(lambda: client.received["materials"][-1].header.stamp == stamps[-1])
        client.until(lambda: client.received["mirrors"][-1].header.stamp == stamps[-1])
    answers, segmented = (
        [message for message in client.received[topic] if message.header.stamp in stamps]
        for topic in ("mirrors", "materials")
    )
    assert {tuple(mirror.id for mirror in answer.mirrors) for answer in answers} == {(1,)}
    assert (len(answers) == len(segmented)) == every_frame


def test_the_legend_reaches_a_late_subscriber(client):
    client.until(lambda: client.received["legend"])
    with peer(client.node.get_namespace(), outputs=()) as late:
        (legend,) = late.until(lambda: late.received["legend"])
    names = {material.index: material.name for material in legend.materials}
    assert (names[MIRROR_CLASS], names[43]) == ("mirror", "wood")


def test_float_depth_keeps_its_encoding_and_its_infinities(client):
    metres = FRAME.depth.metres.copy()
    metres[0, :2], metres[240, 300] = (np.inf, -np.inf), -np.inf
    answers = client.ask(client.messages(FRAME.color, metres, FRAME.camera))
    depth, mask = depth_from(answers["depth/image"]), pixels_of(answers["mask"], "")[..., 0] > 0
    assert mask[240, 300]
    assert depth[240, 300] == -np.inf
    assert depth[~mask].tobytes() == metres[~mask].tobytes()
    assert np.nanmax(depth[mask]) < 4 < np.nanmax(metres[mask])


def test_a_bad_frame_is_dropped_with_its_cause_and_the_next_is_answered(client, log):
    bad = client.messages(*INPUTS)
    bad["depth/image"].height += 1
    assert client.until_status("its size needs", bad).level == DiagnosticStatus.ERROR
    assert "Dropped a frame: the depth image has" in log.read_text()
    good = client.messages(*INPUTS)
    client.ask(good)
    stamps = [message.header.stamp for message in client.received["depth/image"]]
    assert bad["depth/image"].header.stamp not in stamps
    status = client.until_status("Running", good)
    values = {entry.key: entry.value for entry in status.values}
    assert values["mirror model"].startswith("compact on ")
    assert int(values["frames dropped"]) > 0


def test_diagnostics_name_what_is_missing_until_it_comes(tmp_path, pipeline):
    with node_with_peer(tmp_path / "log", "max_age:=30") as client:
        namespace, sent = client.node.get_namespace(), client.messages(*INPUTS)
        client.until_status(f"No images on {namespace}/rgb/image or {namespace}/depth/image")
        uncalibrated = client.messages(*INPUTS)
        uncalibrated["rgb/camera_info"].k[:] = 0
        client.until_status("not calibrated", uncalibrated)
        apart = client.messages(*INPUTS)
        apart["rgb/image"].header.stamp.sec += 1000
        apart["depth/image"].header.stamp.sec += 500
        client.until_status("No pairs: colour's stamps are +", apart)
        assert client.ask(sent)["mirrors"].mirrors


def test_a_best_effort_camera_is_received(tmp_path, pipeline):
    small = FRAME.color[::4, ::4], FRAME.depth.raw[::4, ::4], FRAME.camera.scaled_to((160, 120))
    with node_with_peer(tmp_path / "log", "max_age:=30", qos=qos_profile_sensor_data) as client:
        assert client.ask(client.messages(*small))["mask"].width == 160


def test_large_outputs_reach_a_best_effort_subscriber(client):
    received, topic = [], "mirror_perception/overlay"
    client.node.create_subscription(Image, topic, received.append, qos_profile_sensor_data)
    client.until(lambda: len(received) >= 3, client.messages(*INPUTS))
    assert len(received[0].data) == 640 * 480 * 3


def test_a_result_older_than_max_age_is_withheld(tmp_path, pipeline):
    with node_with_peer(tmp_path / "log", "max_age:=0.0001") as client:
        client.until_status("Corrected depth withheld: too slow", client.messages(*INPUTS))
        assert client.received["depth/image"] == []


def test_without_subscribers_nothing_is_computed(tmp_path, pipeline):
    with node_with_peer(tmp_path / "log", outputs=()) as client:
        status = client.until_status("Idle", client.messages(*INPUTS))
    assert {entry.key: entry.value for entry in status.values}["frames published"] == "0"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_starts_with_no_arguments_and_stops_cleanly(tmp_path, pipeline, number):
    with running(NODE, tmp_path / "log") as process, peer("", outputs=["mask"]) as client:
        sent = client.messages(*INPUTS)
        client.ask(sent)
        client.send(sent)
        process.send_signal(number)
        time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(60) == 0
    assert "Traceback" not in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [("max_age:=soon", "max_age must be a float"), ("backend:=abacus", "must be one of auto")],
)
def test_a_bad_parameter_stops_it_with_the_reason(parameter, cause):
    command = [*NODE, "--ros-args", "-p", parameter]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
