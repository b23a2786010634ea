"""The real node with a lidar, a keep-out grid, and RViz's clicks."""

import os
import signal
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import LaserScan

from mirror_perception.core.pose import rigid
from mirror_perception.messages import LASER_SCAN
from mirror_perception.messages.transforms import TRANSFORMS
from mirror_perception.ros.messages import to_ros
from mirror_perception.ros.publishers import LATCHED
from support.drives import spans
from support.gallery import OPTICAL
from support.lidar import AHEAD, MOUNT, scan_fields
from support.messages import transform_fields
from support.ros import new_namespace, node_command, peer, quick, running, values_of

BEHIND = "format: 1\nsurfaces:\n  - {kind: glass, from: [-3, -1], to: [-3, 1], heights: [0, 2]}\n"
ORIGIN = rigid((0, 0, 0.4), (1.0, -0.5, 0))
TREE = (
    ("map", "odom", ORIGIN),
    ("odom", "base_link", np.linalg.inv(ORIGIN)),
    ("base_link", "laser", MOUNT),
    ("base_link", "optical", rigid((0, 0, 0), (0, 0, 0.4)) @ OPTICAL),
)


class Robot:
    def __init__(self, client, process):
        self.client, self.process, self._stamps = client, process, count(100, 0.1)
        client.listen(LaserScan, "mirror_perception/lidar/scan", "lidar", 10)
        client.listen(OccupancyGrid, "mirror_perception/keepout", "keepout", LATCHED)

    def messages(self, tree=TREE, camera=False):
        now = next(self._stamps)
        scan = to_ros(LASER_SCAN, scan_fields(9, now) | {"intensities": np.arange(360)})
        sent = {"tf": to_ros(TRANSFORMS[1], transform_fields(now, *tree)), "scan": scan}
        return sent | (self.client.messages(seconds=now) if camera else {})

    def until_range(self, beam, metres, **options):
        (scans := self.client.received["lidar"]).clear()

        def has_come():
            return scans and abs(scans[-1].ranges[beam] - metres) < 0.03 and scans[-1]

        return self.client.until(has_come, lambda: self.messages(**options), every=0.1)

    def keeps_out(self, x, y):
        grid = self.client.until(lambda: self.client.received["keepout"])[-1]
        origin, info = grid.info.origin.position, grid.info
        column, row = int((x - origin.x) // info.resolution), int((y - origin.y) // info.resolution)
        is_on_grid = 0 <= column < info.width and 0 <= row < info.height
        return is_on_grid and (grid.header.frame_id, grid.data[row * info.width + column]) == (
            "map",
            100,
        )

    def click(self, x, y, frame):
        publishers, click = self.client.publishers, PointStamped()
        if "click" not in publishers:
            publishers["click"] = self.client.node.create_publisher(PointStamped, "click", 5)
            self.client.until(publishers["click"].get_subscription_count)
            self.until_range(0, 9)
        click.header.frame_id, click.point.x, click.point.y = frame, float(x), float(y)
        self.client.send({"click": click})

    @property
    def child(self):
        (pid,) = (
            Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        )
        return int(pid)


@pytest.fixture
def start(tmp_path, wall_model):
    @contextmanager
    def start(*parameters):
        namespace = new_namespace()
        command = node_command(namespace, *quick(wall_model), "lidar_topic:=scan", *parameters)
        command += ["-r", "/tf:=tf", "-r", "/clicked_point:=click"]
        with running(command, tmp_path / "log") as process, peer(namespace, outputs=()) as client:
            yield Robot(client, process)
        assert "Traceback" not in (tmp_path / "log").read_text()

    return start


def test_scans_flow_without_a_camera_or_a_map_frame_and_end_on_every_surface(start, tmp_path):
    (path := tmp_path / "map.yaml").write_text(BEHIND)
    with start(f"map_file:={path}") as robot:
        assert robot.keeps_out(-3, 0)
        assert set(robot.until_range(0, 9, tree=TREE[1:]).ranges) == {9}
        status = robot.client.until_status(
            "pass uncorrected", lambda: robot.messages(TREE[1:], True)
        )
        assert float(values_of(status)["lidar (ms)"]) > 0

        scan = robot.until_range(0, 3)
        assert (scan.header.frame_id, list(scan.intensities)) == ("laser", list(range(360)))
        robot.until_range(AHEAD, 2, camera=True)
        robot.client.until(lambda: robot.keeps_out(2, 0), lambda: robot.messages(camera=True))

        os.kill(robot.child, signal.SIGKILL)
        robot.client.until(lambda: "started again" in (tmp_path / "log").read_text())
        assert robot.until_range(0, 3).ranges[AHEAD] == pytest.approx(2, abs=0.03)
        child = robot.child
    assert not Path(f"/proc/{child}").exists()


@pytest.mark.parametrize("has_file", [True, False])
def test_two_clicks_declare_a_glass_wall(start, tmp_path, has_file):
    path = tmp_path / "map.yaml"
    with start(*[f"map_file:={path}"] * has_file) as robot:
        robot.click(1, 1, "nowhere")
        robot.client.until(lambda: "Nothing was declared" in (tmp_path / "log").read_text())
        robot.click(-3, -1, "map")
        robot.click(-3, 1, "laser")
        robot.until_range(0, 3)
        robot.client.until(lambda: robot.keeps_out(-3, 0))
    assert not has_file or spans(path) == [pytest.approx(("glass", -3, -3, -1, 1))]
