"""From rendering to a model folder that runs, through the commands."""

import shutil

import numpy as np
import pytest
import torch

from mirror_perception.core.settings import Settings
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.store import SHIPPED
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import read_mask
from mirror_training.checkpoint import Checkpoint
from mirror_training.training.run_folder import RunFolder
from support.data import DOORWAY, demo_frame, iou, small_clip
from support.datasets import curve, dms_layout
from support.models import training


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("training")
    size = ("--width", 128, "--height", 96)
    assert training("render", "--count", 6, "--seed", 7, *size, "--out", work / "rooms") == 0
    dms_layout(work / "photos")
    data, schedule = (work / "rooms", work / "photos"), ("--steps", 100, "--batch-size", 2)
    assert training("train", "compact", *data, *schedule, "--out", work / "run") == 0
    assert training("export", work / "run", "--out", work / "model") == 0
    return work


def test_the_losses_fall(work):
    for name in ("mirror", "judges", "materials"):
        first, *_, last = curve(work / "run", f"loss/{name}")
        assert last < 0.5 * first


def test_the_exported_model_finds_what_it_was_taught(work):
    model, rooms = str(work / "model"), FrameFolder(work / "rooms")
    pipeline = Pipeline(Settings(mirror_model=model, material_model=model))
    found = np.array([pipeline.process(rooms.read(name)).mask for name in rooms.names])
    labels = np.array([read_mask(path) for path in sorted(work.glob("rooms/mask/*"))])
    assert iou(found, labels) > 0.6
    assert [material.name for material in pipeline.segmenter.legend] == [
        "foliage",
        "glass",
        "mirror",
    ]
    assert pipeline.segmenter.networks["mirror"].precision != "int8"
    assert str(work) not in (work / "model" / "manifest.json").read_text()


@pytest.mark.slow
def test_a_stopped_run_resumes_to_the_same_weights_across_a_round(work, tmp_path, monkeypatch):
    command = ("train", "compact", work / "rooms", "--steps", 20, "--batch-size", 2, "--resume")
    save = RunFolder.save

    def save_a_copy(folder, recipe, sources, step, *rest):
        save(folder, recipe, sources, step, *rest)
        if step == 15:
            shutil.copytree(folder.path, tmp_path / "stopped")

    monkeypatch.setattr(RunFolder, "save", save_a_copy)
    for run in ("whole", "stopped"):
        assert training(*command, "--save-every", 15, "--out", tmp_path / run) == 0
    whole, resumed = (Checkpoint.load(tmp_path / run).weights for run in ("whole", "stopped"))
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


def test_an_exported_model_can_be_started_from(work):
    run, model = (Checkpoint.load(work / folder) for folder in ("run", "model"))
    assert (model.arguments, model.trained_on) == (run.arguments, run.trained_on)
    torch.testing.assert_close(model.weights, run.weights, rtol=1e-3, atol=1e-6, check_dtype=False)


def test_an_earlier_run_is_never_overwritten(work, capsys):
    assert training("train", "compact", work / "rooms", "--out", work / "run") == 1
    assert "already exists" in capsys.readouterr().err


def test_a_missing_mask_is_named(work, tmp_path, capsys):
    rooms = shutil.copytree(work / "rooms", tmp_path / "rooms")
    (rooms / "mask" / "0003.png").unlink()
    assert training("train", "compact", rooms, "--out", tmp_path / "run") == 1
    assert "mask has no image named 0003" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("kind", ["truncated", "html", "foreign"])
def test_what_is_not_a_checkpoint_is_refused(work, tmp_path, capsys, kind):
    path = tmp_path / "checkpoint.pt"
    torch.save({"weight": torch.zeros(1)}, path)
    if kind != "foreign":
        whole = (work / "run" / "checkpoint.pt").read_bytes()
        path.write_bytes(whole[:5000] if kind == "truncated" else b"<html></html>")
    assert training("export", path, "--out", tmp_path / "model") == 1
    assert str(path) in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_fine_tuning_keeps_the_materials_and_the_terms_of_what_ships(tmp_path):
    options = ("--start", "compact", "--steps", 3, "--batch-size", 2, "--out", tmp_path / "run")
    assert training("train", "compact", small_clip(tmp_path / "clip"), *options) == 0
    before, after = Checkpoint.load(SHIPPED["compact"]), Checkpoint.load(tmp_path / "run")
    assert after.arguments == before.arguments
    assert before.terms in after.terms
    for name, is_tuned in {
        "backbone.blocks.5.mix.weight": False,
        "backbone.blocks.6.mix.weight": True,
        "depth.out.weight": True,
        "mirror.judges.0.coarse.weight": False,
        "mirror.judges.0.merge.norm.running_mean": False,
    }.items():
        change = (after.weights[name] - before.weights[name]).abs().max()
        assert 0 < change < 0.01 if is_tuned else change == 0
    frame = demo_frame(DOORWAY)
    networks = before.build(), after.build()
    inputs = network_inputs(networks[0].inputs, frame.color, frame.depth.metres)
    first, second = (network.predict(inputs)["materials"] for network in networks)
    assert np.mean(first == second) > 0.9


def test_fine_tuning_ends_between_the_start_and_what_was_learnt(tmp_path):
    options = "--start", "compact", "--steps", 2, "--batch-size", 2
    options = small_clip(tmp_path / "clip"), *options
    assert training("train", "compact", *options, "--out", tmp_path / "kept") == 0
    assert training("train", "compact", *options, "--keep", 0, "--out", tmp_path / "learnt") == 0
    start, kept, learnt = (
        Checkpoint.load(path).weights["backbone.blocks.11.mix.weight"].float()
        for path in (SHIPPED["compact"], tmp_path / "kept", tmp_path / "learnt")
    )
    assert (learnt - start).abs().max() > 1e-6
    assert (kept - start).numpy() == pytest.approx(0.45 * (learnt - start).numpy(), abs=1e-7)


def test_a_models_terms_are_those_of_what_went_into_it(tmp_path):
    (small_clip(tmp_path / "ours") / "terms.txt").write_text("\ufeffFor the\r\nhotel alone.")
    folders = tmp_path / "ours", small_clip(tmp_path / "found")
    assert (
        training(
            "train",
            "compact",
            *folders,
            "--start",
            "compact",
            "--steps",
            1,
            "--batch-size",
            2,
            "--out",
            tmp_path / "run",
        )
        == 0
    )
    terms = Checkpoint.load(tmp_path / "run").terms
    assert "non-commercial" in terms
    assert "ours (2 pictures): For the hotel alone. found (2 pictures): Its own terms" in terms


def test_fine_tuning_names_what_it_cannot_start_from(work, wall_model, tmp_path, capsys):
    options = ("--start", wall_model, "--out", tmp_path / "run")
    assert training("train", "compact", work / "rooms", *options) == 1
    assert "has no checkpoint.pt" in capsys.readouterr().err
