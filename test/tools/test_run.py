import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from mirror_perception import DEMO_CLIP
from mirror_perception.core.materials import MIRROR as MIRROR_CLASS
from mirror_perception.recordings.images import (
    read_color,
    read_depth,
    read_labels,
    read_mask,
    write_image,
)
from mirror_perception.tools.main import main
from support.data import DOORWAY, MIRROR, contents, demo_truth, iou, small_clip
from support.gallery import DOOR, WALL, Gallery, at, write_folder


@pytest.fixture
def clip(tmp_path):
    return small_clip(tmp_path / "clip")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def run(clip, out, *options):
    return main(["run", str(clip), "--out", str(out), *map(str, options)])


def run_on_masks(clip, out):
    return run(clip, out, "--masks", clip / "mask", "--material-model", "none")


def index_of(out):
    return [json.loads(line) for line in (out / "mirrors.jsonl").read_text().splitlines()]


def test_every_output_is_written_at_the_inputs_size(clip, out):
    assert run(clip, out) == 0
    label, _ = demo_truth(MIRROR)
    file = f"{MIRROR}.png"
    mask = read_labels(out / "mask" / file)
    assert set(np.unique(mask)) == {0, 255}
    assert iou(mask > 0, label) > 0.9
    assert iou(read_labels(out / "probability" / file) > 127, label) > 0.9
    assert np.array_equal(read_labels(out / "materials" / file) == MIRROR_CLASS, mask > 0)
    assert read_depth(out / "depth" / file).shape == label.shape
    doorway, mirror = index_of(out)
    assert doorway == {"frame": DOORWAY, "mirrors": []}
    assert [entry["depth_corrected"] for entry in mirror["mirrors"]] == [True]
    pictures = re.findall(r'<img src="(.*?)"', (out / "report.html").read_text())
    assert len(pictures) == 12
    assert all((out / picture).is_file() for picture in pictures)


def test_given_masks_give_the_true_depth(clip, out):
    assert run_on_masks(clip, out) == 0
    label, truth = demo_truth(MIRROR)
    error = read_depth(out / "depth" / f"{MIRROR}.png")[label].astype(int) - truth[label]
    assert np.abs(error).max() < 40
    assert not (out / "materials").exists()


def test_images_alone_are_segmented_and_nothing_is_corrected(clip, out):
    shutil.rmtree(clip / "depth")
    (clip / "camera.yaml").unlink()
    assert run(clip, out) == 0
    assert iou(read_mask(out / "mask" / f"{MIRROR}.png"), demo_truth(MIRROR)[0]) > 0.7
    assert not (out / "depth").exists()


def test_a_bad_frame_is_named_and_the_rest_are_written(clip, out, caplog):
    (clip / "depth" / f"{DOORWAY}.png").write_text("not an image")
    assert run_on_masks(clip, out) == 1
    assert f"{DOORWAY}.png is empty, cut off or not an image" in caplog.text
    assert [line["mirrors"] is None for line in index_of(out)] == [True, False]
    assert (out / "depth" / f"{MIRROR}.png").is_file()


def test_names_stay_text_in_the_report(tmp_path, out):
    clip = small_clip(tmp_path / "<i>clip", [MIRROR])
    for path in clip.glob("*/*"):
        path.rename(path.with_stem('<script>"#?%'))
    assert run_on_masks(clip, out) == 0
    page = (out / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<i>" not in page


def test_a_second_run_replaces_the_first_and_keeps_other_files(clip, out, tmp_path):
    run_on_masks(clip, out)
    (out / "notes.txt").write_text("mine")
    assert run_on_masks(small_clip(tmp_path / "other", [MIRROR]), out) == 0
    assert [path.stem for path in (out / "mask").iterdir()] == [MIRROR]
    assert (out / "notes.txt").read_text() == "mine"


def test_results_never_replace_an_input_or_a_file_of_the_users(clip, out, tmp_path, capsys):
    run_on_masks(clip, out)
    other = small_clip(tmp_path / "other")
    (tmp_path / "link").symlink_to(clip)
    before = contents(tmp_path)
    assert run_on_masks(clip, clip) == 1
    assert run_on_masks(clip, tmp_path / "link") == 1
    assert run_on_masks(clip, other) == 1
    assert run(clip, out, "--masks", out / "mask") == 1
    assert contents(tmp_path) == before
    (out / "mask" / "edited.png").write_text("mine")
    assert run_on_masks(clip, out) == 1
    assert "edited.png is not known to be from an earlier run" in capsys.readouterr().err


def test_a_failed_run_leaves_earlier_results_alone(clip, out):
    run_on_masks(clip, out)
    before = contents(out)
    for path in clip.glob("depth/*"):
        path.write_text("")
    assert run_on_masks(clip, out) == 1
    assert contents(out) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--mirror-model", "nonesuch"], "neither a folder nor installed"),
        pytest.param(
            ["--backend", "tensorrt"],
            "(no NVIDIA GPU|TensorRT is not installed)",
            marks=pytest.mark.no_gpu,
        ),
        (["--mirror-model", "mirrornet"], "mirror-training import mirrornet"),
        (["--material-classes", "wood,cheese"], "cheese"),
        (["--mirror-threshold", "7"], "from 0.01 to 0.99"),
        (["--depth-scale", "nan"], "depth_scale"),
    ],
)
def test_a_bad_setting_is_an_error_that_names_it(clip, out, capsys, options, cause):
    assert run(clip, out, *options) == 1
    assert re.search(cause, capsys.readouterr().err)
    assert not out.exists()


@pytest.mark.slow
def test_the_demo_needs_neither_torch_nor_ros(out, tmp_path, monkeypatch):
    monkeypatch.setenv("MIRROR_PERCEPTION_HOME", str(tmp_path / "fresh"))
    code = (
        "import sys; sys.modules.update(torch=None, rclpy=None, mirror_training=None);"
        "from mirror_perception.tools.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", code, "demo", "--out", out]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not (tmp_path / "fresh").exists()
    assert str(out / "report.html") in done.stdout
    for line in index_of(out):
        share = demo_truth(line["frame"])[0].mean()
        assert bool(line["mirrors"]) == (share > 0) or 0 < share < 0.05


def test_the_demo_clip_is_small():
    assert sum(map(len, contents(DEMO_CLIP).values())) <= 3_000_000


def test_a_sequence_keeps_a_mirror_that_one_mask_lacks(tmp_path):
    clip = small_clip(tmp_path / "clip", [MIRROR])
    for path in list(clip.glob("*/*")):
        for name in ("0015", "0016"):
            shutil.copy(path, path.with_stem(name))
    write_image(clip / "mask" / "0016.png", np.zeros((480, 640), bool))
    ids = []
    for options in ([], ["--sequence"]):
        words = ["run", clip, "--out", tmp_path / "out", "--masks", clip / "mask", *options]
        assert main([*map(str, words), "--material-model", "none"]) == 0
        lines = map(json.loads, (tmp_path / "out" / "mirrors.jsonl").read_text().splitlines())
        ids.append([[mirror["id"] for mirror in line["mirrors"]] for line in lines])
    assert ids == [[[1], [1], []], [[1], [1], [1]]]


def test_a_rejected_detection_is_listed_with_its_reason(tmp_path, out):
    doorway, clip = (
        Gallery((), door=DOOR, boxes=(((4.2, -0.5, 0), (4.4, -0.1, 1.5)),)),
        tmp_path / "in",
    )
    shot, mask = doorway.shot(at(0.5)), Gallery(((WALL, *DOOR, 0, 2),)).shot(at(0.5)).mask
    write_folder(clip, [replace(shot, mask=mask)])
    assert run_on_masks(clip, out) == 0
    ((rejected,),) = (line["rejected"] for line in index_of(out))
    assert ("doorway" in rejected["reason"], rejected["probability"]) == (True, 1.0)
    assert np.ptp(rejected["pixels"], axis=0) == pytest.approx((48, 80), abs=2)
    assert "probability 1.00, outlined in orange, was rejected" in (out / "report.html").read_text()


def test_a_map_file_is_placed_by_poses_txt_and_only_read(tmp_path, out, capsys):
    shots, clip, file = (
        [Gallery().shot(at(x)) for x in (1, 3.6)],
        tmp_path / "in",
        tmp_path / "m.yaml",
    )
    write_folder(clip, shots)
    surface = "{name: <b>, kind: mirror, from: [4, -0.6], to: [4, 0.6], heights: [0.3, 1.8]}"
    file.write_text(text := f"format: 1\nsurfaces: [{surface}]")
    options = "--map-file", file, "--mirror-model", "none", "--material-model", "none"
    assert run(clip, out, *options) == 0
    assert read_depth(out / "depth" / "1.png") == pytest.approx(400, abs=1)
    assert [line["mirrors"][0]["name"] for line in index_of(out)] == ["<b>"] * 2
    assert "<b>" not in (out / "report.html").read_text()
    assert file.read_text() == text

    (poses := clip / "poses.txt").write_text(poses.read_text().replace("1.0", "1,0", 1))
    assert run(clip, out, *options) == 1
    assert "poses.txt, line 1" in capsys.readouterr().err
    poses.unlink()
    assert run(clip, out, *options) == 1
    assert "cannot be placed without" in capsys.readouterr().err
    assert run(clip, out, *options[2:]) == 1
    assert "nothing would be corrected" in capsys.readouterr().err


def test_a_second_run_keeps_hidden_files(clip, out):
    assert run_on_masks(clip, out) == 0
    (out / "mask" / ".git").mkdir()
    (out / "mask" / ".git" / "HEAD").write_text("mine")
    assert run_on_masks(clip, out) == 0
    assert (out / "mask" / ".git" / "HEAD").read_text() == "mine"


@pytest.mark.parametrize("file", [f"mask/{MIRROR}.png", f"depth/{MIRROR}.png", "report.html"])
def test_a_result_that_was_changed_is_not_replaced(clip, out, capsys, file):
    assert run_on_masks(clip, out) == 0
    shutil.copy(clip / "depth" / f"{MIRROR}.png", out / file)
    before = contents(out)
    assert run_on_masks(clip, out) == 1
    assert f"{out / file} has been changed" in capsys.readouterr().err
    assert contents(out) == before


def test_one_photo_and_a_plain_folder_of_photos(clip, out):
    assert run(clip / "image" / f"{MIRROR}.jpg", out) == 0
    assert iou(read_mask(out / "mask" / f"{MIRROR}.png"), demo_truth(MIRROR)[0]) > 0.8
    assert [line["frame"] for line in index_of(out)] == [MIRROR]
    assert run((clip / "image").rename(clip / "holiday"), out) == 0
    assert [line["frame"] for line in index_of(out)] == [DOORWAY, MIRROR]


@pytest.mark.parametrize(("name", "cause"), [("a.mp4", "neither"), ("a.bag", "rosbags-convert")])
def test_another_file_gets_a_message_about_itself(tmp_path, out, capsys, name, cause):
    (tmp_path / name).write_text("?")
    assert run(tmp_path / name, out) == 1
    error = capsys.readouterr().err
    assert (name in error, cause in error, "ROS 1" in error) == (True, True, name == "a.bag")


@pytest.mark.parametrize("form", ["pgm", "tiff", "float tiff", "npy", "float npy"])
def test_other_names_and_formats_give_the_same_depth(clip, out, tmp_path, form):
    assert run_on_masks(clip, tmp_path / "plain") == 0
    (clip / "image").rename(clip / "RGB")
    for file in list((clip / "depth").rename(clip / "Depth").iterdir()):
        depth, other = read_depth(file), file.with_suffix("." + form.split()[-1])
        depth = np.float32(depth / 1000) if "float" in form else depth
        np.save(other, depth) if "npy" in form else write_image(other, depth)
        file.unlink()
    assert run_on_masks(clip, out) == 0
    ours, plain = (
        read_depth(each / "depth" / f"{MIRROR}.png") for each in (out, tmp_path / "plain")
    )
    assert np.mean(np.abs(ours.astype(int) - plain) > 2) < 0.001


def test_depth_that_cannot_be_read_is_named(clip, out, capsys, caplog):
    (clip / "depth" / f"{MIRROR}.png").rename(clip / "depth" / f"{MIRROR}.exr")
    assert run_on_masks(clip, out) == 1
    assert f"{MIRROR}.exr is in none of the formats .png, .pgm" in caplog.text
    (clip / "depth").rename(clip / "depth_images")
    assert run_on_masks(clip, out) == 1
    assert "depth_images may be the depth" in capsys.readouterr().err


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_colour_of_more_bits(tmp_path, bits):
    color = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
    write_image(tmp_path / "a.png", color.astype(np.uint16) << bits - 8)
    assert np.array_equal(read_color(tmp_path / "a.png"), color)
