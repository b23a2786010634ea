"""Checkpoints that release 0.3.0 and earlier ones wrote."""

import numpy as np
import torch

from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.network import Network
from mirror_training.checkpoint import Checkpoint, read_tensors
from support.data import MIRROR, demo_frame, small_clip
from support.models import training


def test_heads_in_todays_network_give_what_their_own_graph_gives(heads_of_0_3):
    network, frame = Checkpoint.load(heads_of_0_3).build(), demo_frame(MIRROR)
    found = network.predict(network_inputs(network.inputs, frame.color, frame.depth.metres))
    expected = Network(Model(heads_of_0_3), "onnxruntime", "fp32").infer(frame, network.outputs)
    np.testing.assert_allclose(found["mirror"][0], expected["mirror"], atol=0.01)
    assert np.mean(found["materials"][0] == expected["materials"]) > 0.995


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
    assert Checkpoint.load(tmp_path / "next").arguments == stored["arguments"]
