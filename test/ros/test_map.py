"""The real node with TF and a map file."""

from contextlib import contextmanager

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from tf2_msgs.msg import TFMessage

from mirror_perception import SurfaceMap
from mirror_perception.core.pose import rigid
from mirror_perception.messages.images import depth_from
from mirror_perception.messages.mirrors import mirrors_from
from mirror_perception.messages.outputs import MAP
from mirror_perception.messages.transforms import TRANSFORMS
from mirror_perception.ros.messages import message_class, to_ros
from mirror_perception.ros.publishers import LATCHED
from mirror_perception.tools.main import main
from support.bags import camera_records, read_bag, write_bag
from support.gallery import OPTICAL
from support.messages import transform_fields
from support.ros import new_namespace, node_command, peer, quick, running, values_of
from support.walls import mirror_scene

COLOR, DEPTH = mirror_scene()
MOUNT, ORIGIN = rigid((0, 0, 0), (0, 0, 1)) @ OPTICAL, rigid((0, 0, 0.4), (1.0, -0.5, 0))
OUTPUTS = ("depth/image", "mask", "mirrors", "scan")


def links(has_map=True, mount=MOUNT):
    """The robot stands at the map's origin, 2 m from the mirror's wall."""
    chain = ("odom", "base_link", np.linalg.inv(ORIGIN)), ("base_link", "optical", mount)
    return (("map", "odom", ORIGIN), *chain)[not has_map :]


class Robot:
    def __init__(self, client):
        self.client, self.seconds = client, 100.0
        client.listen(message_class(MAP[1]), f"mirror_perception/{MAP[0]}", "map", LATCHED)

    def messages(self, color=COLOR, **tree):
        self.seconds += 0.1
        moves = to_ros(TRANSFORMS[1], transform_fields(self.seconds, *links(**tree)))
        return {"tf": moves} | self.client.messages(color, DEPTH, seconds=self.seconds)

    def until_map(self, *states, frame="map", **options):
        def has_come():
            latest = self.client.received["map"][-1:]
            found = latest and (latest[0].header.frame_id, *(m.state for m in latest[0].mirrors))
            return found == (frame, *states) and latest[0]

        return self.client.until(has_come, lambda: self.messages(**options), every=0.1)


@pytest.fixture
def start(tmp_path, wall_model):
    @contextmanager
    def start(*parameters):
        namespace = new_namespace()
        command = [*node_command(namespace, *quick(wall_model), *parameters), "-r", "/tf:=tf"]
        with running(command, tmp_path / "log"), peer(namespace, outputs=OUTPUTS) as client:
            yield Robot(client)
        assert "Traceback" not in (tmp_path / "log").read_text()

    return start


def is_solid(answers):
    return np.abs(depth_from(answers["depth/image"]) / 2000 - 1).max() < 0.01


def test_a_mirror_is_found_in_odom_saved_in_map_and_solid_after_a_restart(start, tmp_path):
    path = tmp_path / "maps" / "floor.yaml"
    with start(f"map_file:={path}") as robot:
        client = robot.client
        robot.until_map("confirmed", frame="odom", has_map=False)
        status = client.until_status("cannot be placed yet", lambda: robot.messages(has_map=False))
        assert (status.level, values_of(status)["state"]) == (
            DiagnosticStatus.WARN,
            "not localised",
        )
        (mirror,) = mirrors_from(robot.until_map("confirmed"))
        assert mirror.outline[:, 0] == pytest.approx(2, abs=0.02)
        assert mirror.plane.normal == pytest.approx((-1, 0, 0), abs=0.01)
        status = client.until_status("cannot be found", lambda: robot.messages(0 * COLOR))
        assert values_of(status)["state"] == "blind"
        assert is_solid(client.ask(robot.messages(0 * COLOR)))
        client.until(lambda: SurfaceMap.load(path).mirrors())

    with start(f"map_file:={path}", "mirror_model:=none") as robot:
        client = robot.client
        assert client.until(lambda: client.received["map"])[0].mirrors[0].id == mirror.id
        assert is_solid(client.ask(robot.messages()))

        saved = path.read_text()
        path.write_text(saved + "  - {kind: glas}\n")
        status = client.until_status("line 7: kind is 'glas'", robot.messages)
        assert values_of(status)["state"] == "map file"
        assert is_solid(client.ask(robot.messages()))
        path.write_text(saved + "  - {kind: glass, from: [1, -2], to: [1, 2], heights: [0, 2]}\n")
        robot.until_map("confirmed", "declared")
        answers = client.ask(robot.messages())
        assert depth_from(answers["depth/image"]) == pytest.approx(1000, abs=2)
        assert set(answers["mask"].data) == {127}

        lost = client.messages(seconds=robot.seconds + 5)
        assert values_of(client.until_status("no pose", lost))["state"] == "motion lost"
        assert client.answers(lost["depth/image"].header.stamp) is None


def test_the_level_frame_of_a_tilting_head_goes_out_with_each_scan(start):
    with start() as robot:
        client, head = robot.client, rigid((0, 0.3, 0), (0, 0, 1)) @ OPTICAL
        client.listen(TFMessage, "tf", "tf", 50)
        # Tilted so, the mirror ends at the floor and has no symmetry, so it is not confirmed.
        robot.until_map("tentative", mount=head)
        scan = client.ask(robot.messages(mount=head))["scan"]

        def placed():
            every = (each for message in client.received["tf"] for each in message.transforms)
            ours = (each for each in every if each.child_frame_id == scan.header.frame_id)
            return next((each for each in ours if each.header.stamp == scan.header.stamp), None)

        assert client.until(placed).header.frame_id == "optical"
        assert (
            "camera_pitch:=0.30"
            in values_of(client.until_status("Running", lambda: robot.messages(mount=head)))[
                "stance"
            ]
        )


@pytest.mark.parametrize(("every_frame", "metres"), [("true", 1e-4), ("false", 0.0251)])
def test_node_and_bag_give_the_same_map_for_the_same_messages(
    start, tmp_path, wall_model, every_frame, metres
):
    """A network that rests sees fewer frames, which may move an outline by one cell."""
    stamps, records = [100 + number / 10 for number in range(8)], list(camera_records(8))
    trees = [links(mount=rigid((0, 0, 0), (0, 0.002 * n, 0)) @ MOUNT) for n in range(8)]
    records += [
        (*TRANSFORMS, now, transform_fields(now, *t)) for now, t in zip(stamps, trees, strict=True)
    ]
    bag = write_bag(tmp_path / "bag", sorted(records, key=lambda record: record[2]))
    models = "--mirror-model", wall_model, "--material-model", wall_model
    assert main(list(map(str, ["run", bag, "--out", tmp_path / "out", *models]))) == 0
    expected = read_bag(tmp_path / "out")["/mirror_perception/map"][-1]

    with start("max_transform_wait:=2", f"segment_every_frame:={every_frame}") as robot:
        client = robot.client
        # A first frame that shows nothing connects every topic. The next is of a new video.
        robot.seconds = 500
        client.until_status("dark", lambda: robot.messages(0 * COLOR))
        for now, tree in zip(stamps, trees, strict=True):
            client.send({"tf": to_ros(TRANSFORMS[1], transform_fields(now, *tree))})
            client.send(messages := client.messages(seconds=now))
            client.until(lambda m=messages: client.answers(m["depth/image"].header.stamp))
        client.until_status("No images")
    ours, theirs = (mirrors_from(each) for each in (client.received["map"][-1], expected))
    assert [(m.id, m.state.value) for m in ours] == [(m.id, "confirmed") for m in theirs] != []
    assert ours[0].outline == pytest.approx(theirs[0].outline, abs=metres)
