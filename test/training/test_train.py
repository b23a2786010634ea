"""From rendering to a model folder that runs, through the commands."""

import json
import shutil

import numpy as np
import pytest
import torch

from mirror_perception.materials import INDEX_OF, MATERIALS
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import read_mask, write_image
from mirror_perception.settings import Settings
from mirror_training.cli.main import main
from support.data import iou

COLORS = {"foliage": (30, 140, 40), "sky": (130, 180, 250)}


def command(*words):
    return main(list(map(str, words)))


def write_photos(folder):
    rng = np.random.default_rng(0)
    ids = [MATERIALS[INDEX_OF[name]].taxonomy_id for name in COLORS]
    halves = np.tile(np.arange(56) // 28, (42, 1))
    for number in range(30):
        photo = np.array(list(COLORS.values()))[halves] + rng.integers(-5, 5, (42, 56, 3))
        write_image(folder / "images" / "train" / f"{number}.jpg", photo.astype(np.uint8))
        write_image(folder / "labels" / "train" / f"{number}.png", np.uint8(ids)[halves])


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("training")
    size = ("--width", 128, "--height", 96)
    assert command("render", "--count", 6, "--seed", 7, *size, "--out", work / "rooms") == 0
    write_photos(work / "photos")
    data, schedule = (work / "rooms", work / "photos"), ("--steps", 100, "--batch-size", 2)
    assert command("train", "compact", *data, *schedule, "--out", work / "run") == 0
    assert command("export", work / "run", "--out", work / "model") == 0
    return work


def test_the_losses_fall(work):
    first, *_, last = map(json.loads, (work / "run" / "losses.jsonl").read_text().splitlines())
    assert all(last[name] < 0.7 * first[name] for name in ("mirror", "overlap", "materials"))


def test_the_exported_model_finds_what_it_was_taught(work):
    model, rooms = str(work / "model"), FrameFolder(work / "rooms")
    pipeline = Pipeline(Settings(mirror_model=model, material_model=model))
    found = np.array([pipeline.process(rooms.read(name)).mask for name in rooms.names])
    labels = np.array([read_mask(path) for path in sorted(work.glob("rooms/mask/*"))])
    assert iou(found, labels) > 0.6
    assert [material.name for material in pipeline.segmenter.legend] == ["foliage", "mirror", "sky"]
    assert str(work) not in (work / "model" / "manifest.json").read_text()


def test_an_earlier_run_is_never_overwritten(work, capsys):
    assert command("train", "compact", work / "rooms", "--out", work / "run") == 1
    assert "already exists" in capsys.readouterr().err


def test_a_missing_mask_is_named(work, tmp_path, capsys):
    rooms = shutil.copytree(work / "rooms", tmp_path / "rooms")
    (rooms / "mask" / "0003.png").unlink()
    assert command("train", "compact", rooms, "--out", tmp_path / "run") == 1
    assert "mask has no image named 0003" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("kind", ["truncated", "html", "foreign"])
def test_what_is_not_a_checkpoint_is_refused(work, tmp_path, capsys, kind):
    path = tmp_path / "checkpoint.pt"
    torch.save({"weight": torch.zeros(1)}, path)
    if kind != "foreign":
        whole = (work / "run" / "checkpoint.pt").read_bytes()
        path.write_bytes(whole[:5000] if kind == "truncated" else b"<html></html>")
    assert command("export", path, "--out", tmp_path / "model") == 1
    assert str(path) in capsys.readouterr().err
    assert not (tmp_path / "model").exists()
