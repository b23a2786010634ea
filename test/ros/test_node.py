"""The real node, in its own process."""

import signal
import time
from itertools import islice

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus

from mirror_perception.core.materials import MIRROR as MIRROR_CLASS
from mirror_perception.messages.images import depth_from, labels_from
from mirror_perception.messages.mirrors import mirrors_from
from mirror_perception.tools.bench.video import swaying_video
from support.data import MIRROR, demo_frame
from support.ros import NODE, node_with_peer, peer, running, values_of

FRAME = demo_frame(MIRROR)
INPUTS = FRAME.color, FRAME.depth.raw, FRAME.camera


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
    scan, markers = answers.pop("scan"), answers.pop("markers").markers
    for message in (*answers.values(), *markers):
        assert message.header == sent["depth/image"].header
    assert scan.header.frame_id == f"{client.node.get_namespace()[1:]}/mirror_perception_level"
    assert answers["points"].width == pytest.approx(19_200, rel=0.05)
    assert np.abs(depth_from(answers["depth/image"]) - expected.depth.raw.astype(int)).max() <= 1
    assert answers["depth/camera_info"] == sent["rgb/camera_info"]
    assert np.array_equal(labels_from(answers["mask"]), expected.mask * 255)
    assert np.array_equal(labels_from(answers["materials"]), expected.materials)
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
    depth, mask = depth_from(answers["depth/image"]), labels_from(answers["mask"]) > 0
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
    values = values_of(status)
    assert values["mirror model"].startswith("compact on ")
    assert int(values["frames dropped"]) > 0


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
