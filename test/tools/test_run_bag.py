"""`run` on bags."""

import errno
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from rosbags.typesys import get_types_from_msg

from mirror_perception.messages import IMAGE
from mirror_perception.messages.images import depth_from
from mirror_perception.messages.outputs import LEGEND, TOPICS
from mirror_perception.messages.transforms import STATIC_TRANSFORMS
from mirror_perception.recordings.bags.types import deserialize, typestore
from mirror_perception.tools.main import main
from support.bags import camera_records, read_bag, write_bag
from support.data import ROOT, contents
from support.messages import header
from support.walls import GLASS

DEPTH = "/mirror_perception/depth/image"
STORAGES = pytest.mark.parametrize("storage", ["mcap", "sqlite3"])


@pytest.fixture
def run(wall_model, tmp_path):
    def run(bag, *options, out=tmp_path / "out"):
        models = "--mirror-model", wall_model, "--material-model", wall_model
        return main(list(map(str, ["run", bag, "--out", out, *models, *options])))

    return run


def solid_frames(out):
    depths = [depth_from(deserialize(IMAGE, data)) for _, data in read_bag(out, raw=True)[DEPTH]]
    assert all(np.abs(depth.astype(int) - 2000).max() < 20 for depth in depths)
    return len(depths)


@STORAGES
def test_the_new_bag_has_the_original_topics_and_ours(tmp_path, run, storage):
    other = "/speech", "std_msgs/msg/String", 100.15, {"data": "hello"}
    records = sorted([*camera_records(), other], key=lambda record: record[2])
    bag = write_bag(tmp_path / "in", records, storage)
    before = contents(bag)
    assert run(bag) == 0
    assert contents(bag) == before
    originals, copies = read_bag(bag, raw=True), read_bag(tmp_path / "out", raw=True)
    assert {topic: copies.pop(topic) for topic in originals} == originals
    counts = {f"/mirror_perception/{topic}": 4 for topic in TOPICS}
    counts |= {f"/mirror_perception/{LEGEND[0]}": 1, "/tf_static": 1}
    counts["/mirror_perception/keepout"] = 1
    assert copies.pop("/mirror_perception/map")
    assert {topic: len(messages) for topic, messages in copies.items()} == counts
    results = read_bag(tmp_path / "out")
    assert solid_frames(tmp_path / "out") == 4
    assert [m.header for m in results[DEPTH]] == [m.header for m in results["/cam/depth/image"]]
    assert {m.mirrors[0].id for m in results["/mirror_perception/mirrors"]} == {1}
    assert depth_from(results["/cam/depth/image"][0])[GLASS].min() > 4000


@pytest.mark.parametrize("compression", ["file", "message", "storage"])
def test_compressed_bags_and_images_are_read(tmp_path, run, compression):
    assert (
        run(write_bag(tmp_path / "in", camera_records(packed=True), compression=compression)) == 0
    )
    assert solid_frames(tmp_path / "out") == 4


@STORAGES
def test_a_lone_file_and_names_with_signs_of_a_uri_work(tmp_path, run, storage):
    folder = write_bag(tmp_path / "in", camera_records(), storage).rename(tmp_path / "run #2? 50%")
    assert run(next(folder.glob("in.*")), out=folder / "é #1") == 0
    assert [path.name for path in tmp_path.iterdir()] == [folder.name]
    assert solid_frames((folder / "é #1").rename(tmp_path / "out")) == 4


@STORAGES
@pytest.mark.parametrize("kept", [0.2, 0.55, 0.97])
def test_a_bag_that_was_cut_off_yields_what_is_readable(tmp_path, run, caplog, storage, kept):
    bag = write_bag(tmp_path / "in", camera_records(24), storage)
    file = next(bag.glob("in.*"))
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert run(bag) == 1
    assert f"{file} was cut off" in caplog.text
    assert max(24 * kept - 3, 1) <= solid_frames(tmp_path / "out") <= 24 * kept


def test_a_killed_recorder_leaves_a_write_ahead_log_and_no_metadata(tmp_path, run, caplog):
    bag, killed = write_bag(tmp_path / "in", camera_records(), "sqlite3"), tmp_path / "killed"
    (bag / "metadata.yaml").unlink()
    with closing(sqlite3.connect(bag / "in.db3")) as database:
        rows = database.execute("SELECT * FROM messages").fetchall()
        database.executescript("DELETE FROM messages; PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        database.commit()
        shutil.copytree(bag, killed)
    before = contents(killed)
    assert run(killed) == 0
    assert "its recording was cut off" in caplog.text
    assert solid_frames(tmp_path / "out") == 4
    assert contents(killed) == before


def test_a_split_bag_is_read_in_order_though_its_last_file_is_empty(tmp_path, run, caplog):
    records, bag = list(camera_records()), tmp_path / "split"
    bag.mkdir()
    for number, part in ((9, records[:6]), (10, records[6:])):
        next(write_bag(tmp_path / f"{number}", part).glob("*.mcap")).rename(
            bag / f"b_{number}.mcap"
        )
    (bag / "b_11.mcap").touch()
    assert run(bag) == 1
    assert "b_11.mcap cannot be read" in caplog.text
    mirrors = read_bag(tmp_path / "out")["/mirror_perception/mirrors"]
    assert [message.mirrors[0].id for message in mirrors] == [1] * 4


def test_a_humble_bag_keeps_a_type_that_it_does_not_define(tmp_path, run):
    own = "/battery", "std_msgs/msg/String", 101, {"data": "full"}
    bag = write_bag(tmp_path / "in", [*camera_records(), own], "sqlite3")
    with closing(sqlite3.connect(bag / "in.db3")) as database:
        database.executescript(
            "UPDATE schema SET schema_version = 3; DROP TABLE message_definitions;"
            "UPDATE topics SET type = 'robot/msg/Battery' WHERE name = '/battery';"
        )
    assert run(bag) == 0
    assert read_bag(tmp_path / "out", raw=True)["/battery"][0][1].endswith(b"full\0")
    assert solid_frames(tmp_path / "out") == 4


def test_the_last_static_message_holds_the_robots_transforms_and_ours(tmp_path, run):
    mount = {"transforms": [{"header": header(frame="base"), "child_frame_id": "optical"}]}
    assert (
        run(write_bag(tmp_path / "in", [*camera_records(), (*STATIC_TRANSFORMS, 101, mount)])) == 0
    )
    last = read_bag(tmp_path / "out")["/tf_static"][-1]
    assert {t.child_frame_id for t in last.transforms} == {"optical", "mirror_perception_level"}


def test_two_cameras_are_listed_until_one_is_named(tmp_path, run, capsys):
    records = [*camera_records(2, "/front", "front"), *camera_records(3, "/rear", "rear")]
    bag = write_bag(tmp_path / "in", records)
    assert run(bag) == 1
    assert (
        "--rgb-topic /rear/color/image --depth-topic /rear/depth/image" in capsys.readouterr().err
    )
    assert run(bag, "--depth-topic", "/rear/depth/image") == 0
    assert solid_frames(tmp_path / "out") == 3


def test_a_late_info_serves_and_a_bad_frame_is_named(tmp_path, run, caplog):
    records = [r for n, r in enumerate(camera_records()) if "info" not in r[0] or n == 9]
    records[3] = (*records[3][:3], b"\0\1\0\0 not an image")
    assert run(write_bag(tmp_path / "in", records)) == 1
    assert "Dropped the frame at 100.100" in caplog.text
    assert solid_frames(tmp_path / "out") == 3


def test_a_result_can_be_run_again(tmp_path, run):
    assert run(write_bag(tmp_path / "in", camera_records()), out=tmp_path / "first") == 0
    assert run(tmp_path / "first") == 0
    assert solid_frames(tmp_path / "out") == 4


def test_nothing_is_written_over_a_bag_or_after_a_failure(tmp_path, run, capsys):
    records = [(*r[:3], r[3] | {"header": header(r[2], r[0])}) for r in camera_records()]
    bag = write_bag(tmp_path / "in", records)
    (tmp_path / "notes.mcap").write_text("not a bag")
    for source, out, cause in (
        (bag, bag, "already exists"),
        (bag, tmp_path / "out", "align_depth.enable"),
        (tmp_path / "notes.mcap", tmp_path / "out", "cannot be read as a bag"),
    ):
        assert run(source, out=out) == 1
        assert cause in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "notes.mcap"]
    assert run(bag, "--assume-registered") == 0


@STORAGES
def test_memory_does_not_grow_with_the_bag(tmp_path, run, storage):
    def peak(count):
        blob = {"data": "x" * 500_000}
        blobs = (("/log", "std_msgs/msg/String", 101 + n, blob) for n in range(count))
        bag = write_bag(tmp_path / f"{count}", [*camera_records(count // 15), *blobs], storage)
        tracemalloc.start()
        try:
            assert run(bag, out=tmp_path / f"out{count}") == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(15) + 15e6 > peak(150)


@pytest.mark.parametrize("path", sorted(ROOT.glob("msg/*.msg")), ids=lambda path: path.stem)
def test_bags_define_our_messages_as_ros_does(path):
    name = f"mirror_perception/msg/{path.stem}"
    assert typestore().fielddefs[name] == get_types_from_msg(path.read_text(), name)[name]


def spoil(file, share):
    """From the start of a page of SQLite, or of a compressed chunk."""
    data = bytearray(file.read_bytes())
    start = int(share * len(data)) // 4096 * 4096
    start = data.index(b"\x28\xb5\x2f\xfd", start) if file.suffix == ".mcap" else start
    data[start : start + 3000] = b"\xa5" * 3000
    file.write_bytes(data)


@pytest.mark.parametrize("kind", ["indexed", "cut off", "sqlite3"])
def test_damage_in_the_middle_loses_nothing_after_it(tmp_path, run, capsys, kind):
    storage = ("sqlite3",) if kind == "sqlite3" else ("mcap", "storage")
    noise = np.random.default_rng(0).integers(32, 127, (24, 600_000), np.uint8)
    blobs = (
        ("/log", "std_msgs/msg/String", 100.01 + n / 10, {"data": noise[n].tobytes().decode()})
        for n in range(24)
    )
    bag = write_bag(
        tmp_path / "in", sorted([*camera_records(24), *blobs], key=lambda r: r[2]), *storage
    )
    spoil(file := next(bag.glob("in.*")), 0.4)
    if kind == "cut off":
        file.write_bytes(file.read_bytes()[:-50])
    assert run(bag) == 1
    assert " of its 96 messages could not be read" in capsys.readouterr().out
    assert solid_frames(tmp_path / "out") >= 21


def test_a_full_disk_is_an_error_and_not_a_short_bag(tmp_path, run, capsys, monkeypatch):
    def fill(source, target):
        target.write(source.read(100_000))
        raise OSError(errno.ENOSPC, "No space left on device")

    bag = write_bag(tmp_path / "in", camera_records(), compression="file")
    monkeypatch.setattr(shutil, "copyfileobj", fill)
    assert run(bag) == 1
    assert f"cannot be unpacked in {tmp_path}: [Errno 28]" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("late", ["color/image", "depth/image"])
def test_a_stream_that_was_recorded_late_pairs(tmp_path, run, late):
    records = [(*r[:2], r[2] + 1.9 * r[0].endswith(late), r[3]) for r in camera_records(24)]
    assert run(write_bag(tmp_path / "in", sorted(records, key=lambda record: record[2]))) == 0
    assert solid_frames(tmp_path / "out") == 24


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name)
def test_a_stopped_run_leaves_nothing_behind_the_next(tmp_path, wall_model, stop):
    bag = write_bag(tmp_path / "in", camera_records(150), compression="file")
    (tmp_path / "temporary").mkdir()
    command = [sys.executable, "-m", "mirror_perception", "run", "--out", tmp_path / "out"]
    command += ["--mirror-model", wall_model, "--material-model", "none"]
    variables = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    with subprocess.Popen([*command, bag], env=variables) as process:
        while process.poll() is None and not list(tmp_path.glob(".partial-*/*/out/bag/*")):
            time.sleep(0.01)
        process.send_signal(stop)
    assert not (tmp_path / "out").exists()
    if stop is signal.SIGKILL:
        short = write_bag(tmp_path / "short", camera_records(1))
        subprocess.run([*command, short], env=variables, check=True)
    assert list(tmp_path.rglob(".partial-*")) == []


def test_a_second_camera_needs_a_namespace_and_keeps_the_firsts_results(tmp_path, run, capsys):
    records = [*camera_records(2, "/front", "front"), *camera_records(3, "/rear", "rear")]
    first, rear = tmp_path / "first", ("--depth-topic", "/rear/depth/image")
    assert (
        run(write_bag(tmp_path / "in", records), "--depth-topic", "/front/depth/image", out=first)
        == 0
    )
    assert run(first, *rear) == 1
    assert "another camera, 'front'; give this one a --namespace" in capsys.readouterr().err
    assert run(first, *rear, "--namespace", "rear", "--outputs", "scan", "depth/image") == 0
    results = read_bag(tmp_path / "out")
    ours = {t: len(m) for t, m in results.items() if t.startswith("/rear/mirror_perception")}
    assert ours == {"/rear/mirror_perception/scan": 3, f"/rear{DEPTH}": 3}
    assert len(results[DEPTH]) == 2
    levels = {each.child_frame_id for each in results["/tf_static"][-1].transforms}
    assert levels == {"mirror_perception_level", "rear/mirror_perception_level"}


def test_it_says_that_it_found_no_floor(tmp_path, run, capsys, caplog):
    assert run(write_bag(tmp_path / "in", camera_records())) == 0
    assert "4 without a floor" in capsys.readouterr().out
    assert "set camera_height" in caplog.text
