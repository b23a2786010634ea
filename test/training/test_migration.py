"""Checkpoints that releases up to 0.6.0 wrote."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from mirror_perception.core.materials import INDEX_OF, UNKNOWN
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.network import Network
from mirror_perception.recordings.images import write_image
from mirror_training.checkpoint import Checkpoint, read_tensors
from mirror_training.networks.dinov2 import pretrained
from mirror_training.networks.heads import GRID
from support.data import MIRROR, demo_frame, demo_truth, small_clip
from support.models import training


def blurred_labels(scores, classes):
    """As earlier graphs made labels of scores: smoothed and enlarged, with no regard for edges."""
    scores = torch.tensor(scores)
    scores = (scores + functional.avg_pool2d(scores, 3, 1, 1, count_include_pad=False)) / 2
    best, choice = functional.interpolate(scores, scale_factor=8, mode="bilinear")[0].max(dim=0)
    return np.where(best < 0.25, UNKNOWN, np.array([INDEX_OF[name] for name in classes])[choice])


@pytest.mark.parametrize("release", ["heads_of_0_3", "compact_of_0_6"])
def test_weights_in_todays_network_give_what_their_own_graph_gives(request, release):
    folder = request.getfixturevalue(release)
    network, frame = Checkpoint.load(folder).build(), demo_frame(MIRROR)
    found = network.predict(network_inputs(network.inputs, frame.color, frame.depth.metres))
    expected = Network(Model(folder), "onnxruntime", "fp32").infer(frame, network.outputs)
    np.testing.assert_allclose(found["mirror"][0], expected["mirror"], atol=0.01)
    assert (
        np.mean(blurred_labels(found["scores"], network.classes) == expected["materials"]) > 0.995
    )


def test_a_model_of_0_6_gains_glass_from_frames_that_show_it(compact_of_0_6, tmp_path):
    clip = small_clip(tmp_path / "clip")
    write_image(clip / "glass" / f"{MIRROR}.png", ~demo_truth(MIRROR)[0])
    options = "--start", compact_of_0_6, "--steps", 1, "--batch-size", 2, "--unbend", 1
    assert training("train", "compact", clip, *options, "--keep", 0, "--out", tmp_path / "run") == 0
    network = Checkpoint.load(tmp_path / "run").build()
    assert network.outputs == ("mirror", "glass", "materials")
    unbent = pretrained(GRID, None).state_dict()
    torch.testing.assert_close(network.backbone.state_dict(), unbent, atol=1e-5, rtol=0)


def test_a_checkpoint_of_0_1_has_one_judge_and_may_have_no_materials(heads_of_0_3, tmp_path):
    stored = read_tensors(heads_of_0_3 / "checkpoint.pt")
    later = ("mirror.others.", "material.")
    weights = {k: v for k, v in stored["weights"].items() if not k.startswith(later)}
    torch.save(stored | {"arguments": {"classes": []}, "weights": weights}, tmp_path / "old.pt")
    network = Checkpoint.load(tmp_path / "old.pt").build()
    (judge,) = network.mirror.judges
    assert network.outputs == ("mirror",)
    assert torch.equal(judge.coarse.weight, weights["mirror.coarse.weight"].float())


def test_a_stopped_run_is_kept_and_can_be_started_from(heads_of_0_3, tmp_path, capsys):
    stored, run = read_tensors(heads_of_0_3 / "checkpoint.pt"), tmp_path / "run"
    run.mkdir()
    torch.save(stored | {"training": {"step": 500, "settings": {}}}, run / "checkpoint.pt")
    command = ("train", "compact", small_clip(tmp_path / "clip"), "--steps", 1, "--batch-size", 2)
    assert training(*command, "--out", run, "--resume") == 1
    assert f"--start {run}" in capsys.readouterr().err
    assert training(*command, "--out", tmp_path / "next", "--start", run) == 0
    assert Checkpoint.load(tmp_path / "next").arguments == stored["arguments"] | {"glass": False}
