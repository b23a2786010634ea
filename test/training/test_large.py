"""Training the heads of `large`, and teaching `compact` with them."""

import shutil

import numpy as np
import pytest
import torch

from mirror_perception.core.settings import Settings
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.store import SHIPPED
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.images import read_mask, write_image
from mirror_training.checkpoint import Checkpoint
from mirror_training.networks.encoder import Encoder, Features
from support.data import DOORWAY, MIRROR, contents, demo_frame, demo_truth, iou, small_clip
from support.models import training

PANE = np.pad(np.ones((240, 200), bool), ((120, 120), (40, 400)))
SCHEDULE = "--steps", 80, "--batch-size", 2


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """With a home of its own, where `large` gets installed."""
    work = tmp_path_factory.mktemp("large")
    write_image(small_clip(work / "clip") / "glass" / f"{DOORWAY}.png", PANE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIRROR_PERCEPTION_HOME", str(work / "home"))
        assert training("train", "large", work / "clip", *SCHEDULE, "--out", work / "run") == 0
        yield work


def test_rounded_features_are_near_the_true_ones_in_channels_of_any_scale():
    values = np.random.default_rng(0).normal(size=(5, 6, 3)) * [0.01, 1, 80] + [0, -5, 3]
    errors = np.abs(Features.of(values).values - values).max(axis=(0, 1))
    assert (errors < 0.01 * values.std(axis=(0, 1))).all()


def test_new_heads_learn_mirrors_and_glass_and_owe_nothing_to_research_data(work):
    checkpoint = Checkpoint.load(work / "run")
    network = checkpoint.build()
    for name, output, label in (
        (MIRROR, "mirror", demo_truth(MIRROR)[0]),
        (DOORWAY, "glass", PANE),
    ):
        frame = demo_frame(name)
        found = network.predict(network_inputs(network.inputs, frame.color, frame.depth.metres))
        assert iou(found[output][0] > 0.5, label[2::40, 2::40].repeat(7, 0).repeat(7, 1)) > 0.6
    assert "research" not in checkpoint.terms
    assert sum(weight.numel() for weight in checkpoint.weights.values()) < 3e6


def test_fine_tuning_computes_no_feature_twice_and_keeps_the_materials(work, tmp_path, monkeypatch):
    monkeypatch.setattr(Encoder, "_open", lambda *_: pytest.fail("the backbone was loaded"))
    options = "--start", "large", "--steps", 3, "--batch-size", 2, "--out", tmp_path / "run"
    assert training("train", "large", work / "clip", *options) == 0
    before, after = Checkpoint.load(SHIPPED["large"]), Checkpoint.load(tmp_path / "run")
    assert before.terms in after.terms
    changed = [k for k, v in after.weights.items() if not torch.equal(v, before.weights[k].to(v))]
    assert {name.partition(".")[0] for name in changed} == {"mirror"}


def test_a_run_that_another_optimiser_began_is_resumed(work, tmp_path):
    stopped = Checkpoint.load(work / "run")
    stopped.training["step"] -= 1
    del stopped.training["optimizer"]["param_groups"][2:]
    stopped.save(tmp_path / "checkpoint.pt")
    assert training("train", "large", work / "clip", *SCHEDULE, "--resume", "--out", tmp_path) == 0
    assert Checkpoint.load(tmp_path).training["step"] == stopped.training["step"] + 1


def test_the_frames_that_an_earlier_run_kept_back_still_serve_for_calibration(work, tmp_path):
    other = shutil.copytree(work / "clip", tmp_path / "other")
    options = "--start", work / "run", "--steps", 1, "--batch-size", 2, "--out", tmp_path / "run"
    assert training("train", "large", other, *options) == 0
    assert Checkpoint.load(tmp_path / "run").training["folders"] == [str(other), str(work / "clip")]


def test_it_teaches_compact_on_frames_without_labels(work, tmp_path):
    frames = small_clip(tmp_path / "frames")
    shutil.rmtree(frames / "mask")
    options = "--teacher", "large", "--start", "compact", "--steps", 1, "--batch-size", 2
    assert training("train", "compact", frames, *options, "--out", tmp_path / "run") == 0
    (taught,) = (tmp_path / "run/taught").iterdir()
    assert iou(read_mask(taught / "mask" / f"{MIRROR}.png"), demo_truth(MIRROR)[0]) > 0.9
    assert (taught / "glass_probability" / f"{MIRROR}.png").exists()


@pytest.mark.slow
def test_exported_heads_are_small_and_run(work, tmp_path):
    assert training("export", work / "run", "--out", tmp_path / "model") == 0
    assert sum(map(len, contents(tmp_path / "model").values())) < 7e6
    result = Pipeline(Settings(str(tmp_path / "model"), "none")).process(demo_frame(MIRROR))
    assert iou(result.mask, demo_truth(MIRROR)[0]) > 0.6


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--start", "compact"], "compact holds compact, so large cannot start"),
        (["--teacher", "compact"], "only compact can be trained with --teacher"),
        (["--no-pretrained"], "cannot start untrained"),
    ],
)
def test_what_it_cannot_learn_from_is_refused(work, tmp_path, capsys, words, cause):
    assert training("train", "large", work / "clip", *words, "--out", tmp_path / "run") == 1
    assert cause in capsys.readouterr().err
