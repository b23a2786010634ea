"""Parameters, diagnostics and recovery of the real node, in its own process."""

import os
import re
import subprocess
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import DescribeParameters
from tf2_msgs.msg import TFMessage

from mirror_perception.core.settings import NodeSettings
from mirror_perception.ros.publishers import LATCHED
from support.floors import floor_depth
from support.models import fragile_model
from support.ros import (
    NODE,
    new_namespace,
    node_command,
    node_with_peer,
    peer,
    quick,
    running,
    values_of,
)
from support.walls import mask_of, mirror_scene

COLOR, DEPTH = mirror_scene()


@pytest.fixture(scope="module")
def client(tmp_path_factory, wall_model):
    with node_with_peer(tmp_path_factory.mktemp("node") / "log", *quick(wall_model)) as client:
        client.ask(client.messages())
        yield client


def test_every_parameter_has_its_description_and_range(client):
    declared = NodeSettings.declared()
    found = client.call(DescribeParameters, "describe_parameters", names=[s.name for s in declared])
    for setting, descriptor in zip(declared, found.descriptors, strict=True):
        assert (descriptor.description, descriptor.read_only) == (
            setting.description,
            not setting.live,
        )
        ranges = [*descriptor.floating_point_range, *descriptor.integer_range]
        assert next(((r.from_value, r.to_value) for r in ranges), None) == setting.limits
        assert setting.limits or isinstance(setting.default, str | bool)


def test_thresholds_change_while_it_runs(client):
    def has_mirror(color=COLOR, depth=DEPTH):
        return bool(client.ask(client.messages(color, depth))["mirrors"].mirrors)

    assert has_mirror()
    assert client.set("mirror_threshold", 0.9).successful
    # Only the depth takes a known mirror out of the map.
    client.until(lambda: not has_mirror(COLOR[::-1], np.full_like(DEPTH, 2000)))
    assert not any(has_mirror() for _ in range(2))
    assert client.set("mirror_threshold", 0.5).successful
    assert client.set("cloud_points", 1200).successful
    assert has_mirror()
    assert client.received["points"][-1].width == 1200


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("mirror_threshold", 1.5, "Max: 0.99"),
        ("mirror_threshold", 7, "must be from 0.01 to 0.99, not 7.0"),
        ("mirror_threshold", float("nan"), "0.99"),
        ("mirror_threshold", "high", "must be a float"),
        ("cloud_points", 500.5, "must be a whole number"),
        ("scan_min_height", 2.0, "must be below scan_max_height (1.2)"),
        ("second_opinion", 0.2, "needs a material_model that has scores"),
        ("backend", "torch", "read-only"),
    ],
)
def test_a_bad_value_is_refused_with_the_reason(client, name, value, reason):
    result = client.set(name, value)
    assert not result.successful
    assert reason in result.reason
    assert client.ask(client.messages())["mirrors"].mirrors


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ("max_age:=soon", "max_age must be a float"),
        ("camera_pitch:=15.0", "camera_pitch must be from -1.5 to 1.5"),
        ("backend:=abacus", "must be one of auto"),
    ],
)
def test_a_bad_parameter_stops_it_with_the_reason(parameter, cause):
    command = [*NODE, "--ros-args", "-p", parameter]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_a_launch_argument_wins_over_the_parameter_file(tmp_path, wall_model):
    namespace, file = new_namespace(), tmp_path / "parameters.yaml"
    file.write_text(f"{namespace}/mirror_perception: {{ros__parameters: {{scan_max_range: 3}}}}")
    command = [*node_command(namespace, *quick(wall_model)), "--params-file", file]
    command[len(NODE) : len(NODE)] = "--set=scan_max_range=4", "--set=scan_frame=007"
    with running(command, tmp_path / "log"), peer(namespace, outputs=["scan"]) as client:
        scan = client.ask(client.messages())["scan"]
    assert (scan.range_max, scan.header.frame_id) == (4, "007")


def test_the_floor_is_measured_and_the_level_frame_is_latched(client):
    assert (
        values_of(client.until_status("No floor has been found", client.messages))["state"]
        == "no floor"
    )
    floor = floor_depth(0.2, np.radians(15))
    stance = values_of(client.until_status("Running", lambda: client.messages(COLOR[::-1], floor)))[
        "stance"
    ]
    assert stance.startswith("camera_height:=0.200 camera_pitch:=0.262")
    scan = client.received["scan"][-1]
    client.listen(TFMessage, "/tf_static", "transforms", LATCHED)
    (placed,) = client.until(lambda: client.received["transforms"])[0].transforms
    assert (placed.header.frame_id, placed.child_frame_id) == ("optical", scan.header.frame_id)
    assert not np.isfinite(scan.ranges).any()


def test_two_cameras_in_two_namespaces_stay_apart(client, tmp_path, wall_model):
    with node_with_peer(tmp_path / "log", *quick(wall_model)) as second:
        near, far = client.ask(client.messages()), second.ask(second.messages(COLOR, DEPTH * 2))
        second.until(second.status)
    distances = [answers["mirrors"].mirrors[0].distance for answers in (near, far)]
    assert distances == pytest.approx([2, 4], abs=0.02)
    assert near["scan"].header.frame_id != far["scan"].header.frame_id
    assert len({message.header.stamp.sec for message in second.received["mask"]}) == 1


def test_diagnostics_name_what_is_missing_until_it_comes(tmp_path, wall_model):
    def state(text, messages=None):
        status = client.until_status(text, messages)
        assert status.level == DiagnosticStatus.ERROR
        return values_of(status)["state"]

    with node_with_peer(tmp_path / "log", *quick(wall_model)) as client:
        namespace, uncalibrated, apart = (
            client.node.get_namespace(),
            client.messages(),
            client.messages(),
        )
        assert state(f"No images on {namespace}/rgb/image or {namespace}/depth/image") == "no input"
        uncalibrated["rgb/camera_info"].k[:] = 0
        assert state("not calibrated", uncalibrated) == "no camera info"
        apart["rgb/image"].header.stamp.sec += 1000
        apart["depth/image"].header.stamp.sec += 500
        assert state("No pairs: colour's stamps are +", apart) == "no pairs"
        assert client.ask(client.messages())["mirrors"].mirrors
        assert client.set("max_age", 1e-6).successful
        late = client.messages()
        assert state("too slow", late) == "too slow"
        assert client.answers(late["depth/image"].header.stamp) is None


def test_diagnostics_say_downloading(tmp_path, heads_of_0_3):
    finish = threading.Event()

    class SlowHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            finish.wait(60)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), SlowHub) as hub, peer(new_namespace()) as client:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        homes = dict.fromkeys(("MIRROR_PERCEPTION_HOME", "HF_HOME", "HF_HUB_CACHE"), str(tmp_path))
        env = os.environ | homes | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        command = node_command(client.node.get_namespace(), f"mirror_model:={heads_of_0_3}")
        with running(command, tmp_path / "log", env=env):
            status = client.until_status("Downloading facebook/dinov2-small")
            finish.set()
        hub.shutdown()
    assert (status.level, values_of(status)["state"]) == (DiagnosticStatus.WARN, "downloading")


ON_A_JETSON = """
import pathlib, sys
from mirror_perception.inference.backends import hardware
from mirror_perception.tools.main import main
hardware._JETSON = pathlib.Path(sys.executable)
main(["node", *sys.argv[1:]])
"""


@pytest.mark.no_gpu
def test_falling_back_to_the_cpu_beside_a_gpu_is_a_warning_with_the_cause(tmp_path, wall_model):
    arguments = node_command(namespace := new_namespace(), *quick(wall_model))[len(NODE) :]
    command = [sys.executable, "-c", ON_A_JETSON, *arguments]
    with running(command, tmp_path / "log"), peer(namespace) as client:
        status = client.until_status("wall runs on the CPU", client.messages)
    assert (status.level, values_of(status)["state"]) == (DiagnosticStatus.WARN, "cpu fallback")
    assert "its driver is not loaded" in status.message
    assert re.search(r"WARN.*runs on the CPU", (tmp_path / "log").read_text())


def test_a_backend_that_fails_is_reported_and_restarted_and_then_the_node(tmp_path):
    model = fragile_model(tmp_path / "model", np.float32(0.8 * mask_of()))
    parameters, log = (
        (f"mirror_model:={model}", "material_model:=none", "max_age:=30"),
        tmp_path / "log",
    )
    with node_with_peer(log, *parameters, outputs=["points"]) as client:
        client.ask(client.messages())
        black = client.messages(0 * COLOR, DEPTH)
        assert values_of(client.until_status("not finite", black))["state"] == "model failure"
        black = client.messages(0 * COLOR, DEPTH)
        client.until_status("not finite", black)
        assert client.answers(black["depth/image"].header.stamp) is None
        assert (
            int(values_of(client.until_status("Running", client.messages))["backend restarts"]) > 0
        )

        assert client.set("cloud_points", 1200).successful
        assert client.set("restart_after", 1).successful
        client.until(lambda: log.read_text().count("Ready") == 2, black)
        assert client.ask(client.messages())["points"].width == 1200
    assert "restarting the node" in log.read_text()


def test_without_subscribers_nothing_is_computed(tmp_path, wall_model):
    with node_with_peer(tmp_path / "log", *quick(wall_model), outputs=()) as client:
        assert values_of(client.until_status("Idle", client.messages))["frames published"] == "0"


def test_a_misspelt_parameter_in_a_file_is_named_with_the_nearest(tmp_path):
    (file := tmp_path / "a.yaml").write_text(
        "/**: {ros__parameters: {robot: a, scan_max_hight: 2}}"
    )
    command = [*NODE, "--ros-args", "--params-file", file]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert (
        "error: there is no parameter 'scan_max_hight'; the nearest is scan_max_height"
        in done.stderr
    )


def test_empty_depth_and_depth_in_another_unit_are_named_states(tmp_path, wall_model):
    with node_with_peer(tmp_path / "log", *quick(wall_model)) as client:
        for level, text, state in (
            (0, "is empty", "no depth"),
            (25000, "0.0001", "wrong depth unit"),
        ):
            depth = np.full(COLOR.shape[:2], level, np.uint16)
            status = client.until_status(text, partial(client.messages, COLOR, depth))
            assert (values_of(status)["state"], status.level) == (state, b"\x02")
        assert client.received["scan"] == []


def test_the_zed_preset_finds_the_older_name(tmp_path, wall_model):
    namespace = new_namespace()
    command = [
        *node_command(namespace, *quick(wall_model)),
        "-r",
        "rgb/image:=rgb/color/rect/image",
    ]
    with running(command, tmp_path / "log"), peer(namespace, outputs=["mirrors"]) as client:
        messages = client.messages()
        answers = client.ask({"rgb/image_rect_color": messages.pop("rgb/image")} | messages)
    assert len(answers["mirrors"].mirrors) == 1
