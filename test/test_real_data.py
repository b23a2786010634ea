"""Scores on real frames. They are skipped where the data is absent."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from mirror_perception import SurfaceMap
from mirror_perception.core.camera import ray_images
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import CameraMount
from mirror_perception.core.settings import Settings
from mirror_perception.motion.floor_estimator import FloorEstimator
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import read_labels, read_mask
from mirror_perception.tools.bench.video import swaying_video
from mirror_training.evaluation.conditions import close_up, with_borders
from mirror_training.evaluation.depth import is_false_wall
from mirror_training.evaluation.frames import evaluate_frames
from mirror_training.evaluation.photos import evaluate_photos
from mirror_training.evaluation.sequences import evaluate_sequences
from support.ros import NODE, new_namespace, running
from support.scores import rows_of


def number(score):
    return float(score.split()[0].rstrip("%"))


@pytest.mark.parametrize("every", [10, pytest.param(1, marks=pytest.mark.slow)])
def test_validation_rooms_through_the_node(real_data, tmp_path, pipeline, every):
    """All frames with a mirror, and of the others one in `every`."""
    rooms = shutil.copytree(
        real_data / "rooms" / "val", tmp_path / "rooms", copy_function=os.symlink
    )
    for position, mask in enumerate(sorted(rooms.glob("mask/*"))):
        if position % every and not read_mask(mask).any():
            for path in rooms.glob(f"*/{mask.stem}.*"):
                path.unlink()
    remap = ["--ros-args", "-r", f"__ns:={new_namespace()}"]
    play = [sys.executable, "-m", "mirror_perception", "play", rooms, "--record", tmp_path / "out"]
    with running([*NODE, *remap], tmp_path / "log"):
        subprocess.run(play + remap, check=True, capture_output=True, timeout=600)
    scores = evaluate_frames(rooms, Settings(), results=tmp_path / "out")
    assert number(scores["mirror pooled IoU"]) >= 0.62
    # INT8 differs by CPU. On some, one large mirror's plane is withheld, which costs 7 points.
    assert number(scores["found mirror pixels that are solid"]) >= 90
    assert number(scores["false walls"]) <= 6 / every


def test_surfaces_are_within_a_few_centimetres(real_data):
    surfaces = real_data / "surfaces"
    scores = evaluate_frames(surfaces, Settings(material_model="none"), masks=surfaces / "mask")
    assert number(scores["surface RMSE"]) <= 0.08
    assert number(scores["surface within 5 cm"]) >= 93


@pytest.mark.parametrize(
    ("name", "normals"),
    [
        ("00045", [(0.72, 0.12, -0.69)]),
        ("00664", [(0.31, 0.3, -0.9)]),
        ("00686", [(-0.07, 0.14, -0.99), (0.76, 0.02, -0.65)]),
    ],
)
def test_hard_mirrors_face_the_way_their_counters_do(real_data, name, normals):
    frame = FrameFolder(real_data / "hard").read(name)
    mask = read_mask(real_data / "hard" / "mask" / f"{name}.png")
    pipeline = Pipeline(Settings("none", "none"))
    found = np.array([m.plane.normal for m in pipeline.process(frame, mask=mask).mirrors])
    assert ((found @ np.transpose(normals)).max(axis=0) > 0.99).all()


@pytest.mark.slow
def test_photos_of_other_homes(real_data):
    scores = evaluate_frames(real_data / "photos" / "val", Settings())
    assert float(rows_of(scores, "mean of the frames with a mirror")["ours"][0]) >= 82
    assert number(scores["mirror-free frames masked"]) <= 9


@pytest.mark.parametrize("name", ["00153", "00210", "01022"])
def test_blank_borders_make_no_wall(real_data, pipeline, name):
    whole, blank = FrameFolder(real_data / "rooms" / "val").read(name), with_borders()
    for _shade in range(2):
        frame, _ = blank(whole, np.zeros(whole.size[::-1], bool))
        assert not is_false_wall(frame.depth.metres, pipeline.process(frame).depth.metres)


def test_close_ups_in_colour_alone(real_data):
    scores = evaluate_frames(real_data / "rooms" / "val", Settings(), condition=close_up)
    assert float(rows_of(scores, "mean of the frames with a mirror")["ours"][0]) >= 70


def test_motion_through_a_real_kitchen(real_data):
    scores = evaluate_sequences(real_data / "walk", Settings(), None)
    row = rows_of(scores, *scores)["all"]
    assert (row[-3], row[-1]) == ("cm", "deg")
    assert float(row[-4]) <= 3
    assert float(row[-2]) <= 1.5


def test_the_floor_is_measured_from_one_frame_of_a_real_room(real_data):
    folder, heights = FrameFolder(real_data / "rooms" / "val"), []
    for name in folder.names:
        floor = read_labels(folder.layer("objects")[name]) == 2
        if floor.mean() > 0.05:
            frame, estimator = folder.read(name), FloorEstimator()
            estimator.measure(np.zeros_like(floor), frame.depth, frame.camera)
            points = frame.camera.rays(*np.nonzero(floor)) * frame.depth.metres[floor, None]
            mount = estimator.mount
            heights.append(mount and np.median(points @ mount.rotation[2]) + mount.height)
    right = sum(height is not None and abs(height) < 0.05 for height in heights)
    print(f"The labelled floor is within 5 cm of the measured one in {right} of {len(heights)}")
    assert right > 0.9 * len(heights)


@pytest.mark.slow
def test_material_photos(real_data):
    scores = evaluate_photos(real_data / "materials", "validation", Settings())
    (ours,) = (row for name, row in rows_of(scores, "all classes").items() if "ours" in name)
    assert float(ours[1]) >= 0.8


@pytest.mark.parametrize("name", ["raw/stereo_a", "raw/stereo_b", "walk"])
def test_no_false_wall_on_other_cameras(real_data, pipeline, name):
    folder = FrameFolder(real_data / name)
    for frame in map(folder.read, folder.names[:: 1 + len(folder.names) // 10]):
        assert not is_false_wall(frame.depth.metres, pipeline.process(frame).depth.metres)


@pytest.mark.parametrize("name", ["00045", "00686"])
def test_a_swinging_camera_changes_little_outside_the_mirror(real_data, pipeline, name):
    """Without TF, and with a result for every sixth frame."""
    still = FrameFolder(real_data / "hard").read(name)
    label = np.dstack(3 * [read_mask(real_data / "hard" / "mask" / f"{name}.png") * np.uint8(255)])
    videos = (
        swaying_video((640, 480), each, (2, 7)) for each in (still, replace(still, color=label))
    )
    video, changed = Pipeline(surface_map=SurfaceMap(), segmenter=pipeline.segmenter), []
    for number, (frame, labels) in enumerate(zip(*videos, strict=True)):
        frame = replace(frame, stamp=number / 30, pose=None)
        result = video.correct(frame, video.locate(frame)) if number % 6 else video.process(frame)
        changed.append(np.mean((result.depth.raw != frame.depth.raw)[labels.color[..., 0] < 128]))
        assert result.mask.any()
    assert max(changed) < 0.05


@pytest.mark.parametrize("shade", [0, 255])
def test_a_real_mirror_stays_solid_when_the_lights_fail(real_data, pipeline, shade):
    frame = FrameFolder(real_data / "hard").read("00686")
    video = Pipeline(surface_map=SurfaceMap(), segmenter=pipeline.segmenter)
    blind = replace(frame, color=np.full_like(frame.color, shade))
    results = [video.process(each, materials=False) for each in [frame] * 4 + [blind] * 8]
    moved = [np.mean(np.abs(r.depth.metres - frame.depth.metres) > 0.1) for r in results]
    assert min(moved[4:]) > 0.9 * moved[3] > 0.01


def test_no_furniture_is_taken_for_the_floor(real_data):
    folder, furniture = FrameFolder(real_data / "rooms" / "val"), (3, 4, 5, 6, 7, 12, 14, 17, 32)
    for name in folder.names:
        frame, estimator = folder.read(name), FloorEstimator()
        estimator.measure(np.zeros(frame.size[::-1], bool), frame.depth, frame.camera)
        if mount := estimator.mount:
            x, y = ray_images(frame.camera)
            heights = (np.dstack([x, y, np.ones_like(x)]) @ mount.rotation[2]) * frame.depth.metres
            on_it = read_labels(folder.layer("objects")[name])[abs(heights + mount.height) < 0.01]
            assert np.isin(on_it, furniture).mean() < 0.5, name


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("name", ["00045", "00664", "00686"])
def test_a_turned_camera_finds_what_an_upright_one_does(real_data, pipeline, name, turns):
    frame = FrameFolder(real_data / "hard").read(name)
    color, depth = (np.rot90(image, turns).copy() for image in (frame.color, frame.depth.raw))
    mount = CameraMount(None, 0, turns * np.pi / 2)
    turned = pipeline.process(Frame(color, depth, frame.camera.turned(turns), mount=mount))
    upright = pipeline.process(frame)
    assert np.array_equal(np.rot90(turned.probability, -turns) > 0.5, upright.probability > 0.5)
    assert [mirror.plane is not None for mirror in turned.mirrors] == [True]
    level = pipeline.process(replace(frame, mount=CameraMount(None)))
    assert np.array_equal(np.rot90(turned.depth.raw, -turns), level.depth.raw)
    normals = [
        each.rotation @ result.mirrors[0].plane.normal
        for each, result in ((mount, turned), (CameraMount(None), level))
    ]
    assert normals[0] == pytest.approx(normals[1], abs=1e-3)
