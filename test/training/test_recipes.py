"""The papers' recipes at a tiny size, from training to a checked model folder."""

import numpy as np
import onnx
import pytest
import torch

from mirror_perception import DEMO_CLIP
from mirror_perception.core.errors import InputError
from mirror_perception.inference.backends.engines import build_engine
from mirror_perception.inference.models.manifest import read_manifest
from mirror_perception.inference.models.model import Model
from mirror_training.checkpoint import Checkpoint
from mirror_training.datasets.crops import random_crop
from mirror_training.export.folders import write_model
from mirror_training.export.samples import read_samples
from mirror_training.networks.dms46 import Dms46
from mirror_training.training.dms46_recipe import Dms46Recipe
from mirror_training.training.mirrornet_recipe import MirrorNetRecipe
from mirror_training.training.plan import make_plan
from support.datasets import curve, dms_layout, events, msd_layout
from support.models import training

CASES = {
    "mirrornet": (msd_layout, "train/image", "pooled IoU", ["--blocks", 1, "--steps", 80]),
    "dms46": (dms_layout, "images/train", "mean class accuracy", ["--steps", 40]),
}


@pytest.fixture(scope="module", params=["mirrornet", pytest.param("dms46", marks=pytest.mark.slow)])
def trained(request, tmp_path_factory):
    network, work = request.param, tmp_path_factory.mktemp("recipe")
    layout, photos, _, extra = CASES[network]
    data = layout(work / "data")
    small = ["--backbone", "resnet18", "--size", 64, "--batch-size", 4, "--rate", 0.03]
    assert (
        training("train", network, data, *small, *extra, "--validate", data, "--out", work / "run")
        == 0
    )
    export = ["--frames", data / photos, "--engine", "--out", work / "model"]
    assert training("export", work / "run", *export) == 0
    return network, work


def test_the_loss_falls_and_validation_beats_a_constant_guess(trained):
    network, work = trained
    first, *_, last = curve(work / "run", "loss/total")
    assert last < 0.8 * first
    assert curve(work / "run", f"validation/{CASES[network][2]}")[-1] > 0.7
    assert events(work / "run").Tags()["images"] == ["label and prediction"]


def test_each_precision_is_checked_and_only_a_pass_is_a_default(trained):
    manifest = read_manifest(trained[1] / "model")
    assert set(manifest.graphs) == {"fp32", "fp16", "int8"}
    assert "real frames" in manifest.checks["int8"].finding
    assert manifest.gpu_precision == "fp16"
    assert manifest.cpu_precision == ("int8" if manifest.checks["int8"].passed else "fp32")


def test_the_graphs_give_only_small_outputs_and_int8_suits_tensorrt(trained):
    model = Model(trained[1] / "model")
    graph = onnx.load(model.graph("int8").path).graph
    assert {output.name for output in graph.output} == set(model.manifest.outputs)
    assert any(node.op_type == "QuantizeLinear" for node in graph.node)
    assert len(build_engine(model.graph("int8"))) > 1e6


def test_the_defaults_are_the_papers():
    mirror, material = make_plan("mirrornet"), make_plan("dms46")
    assert (mirror.batch_size, mirror.rate, mirror.step_count(3063)) == (10, 1e-3, 49008)
    assert (material.batch_size, material.rate, material.epochs) == (64, 1e-3, 60)
    assert MirrorNetRecipe.schedule(None, 0.5) == pytest.approx(0.5359, abs=1e-4)
    rates = [Dms46Recipe.schedule(None, epoch / 60) for epoch in (0, 15, 29.99, 30, 45)]
    assert rates == pytest.approx([1, 0.5, 0, 1, 0.5], abs=1e-4)


@pytest.mark.parametrize(
    ("network", "asked", "cause"),
    [("dms46", {"blocks": 1}, "no setting blocks"), ("mirrornet", {"size": 100}, "multiple of 32")],
)
def test_a_setting_that_does_not_apply_is_refused(network, asked, cause):
    with pytest.raises(InputError, match=cause):
        make_plan(network, **asked)


@pytest.mark.parametrize("seed", range(6))
def test_a_crops_labels_follow_its_picture(seed):
    labels = np.zeros((90, 120), np.uint8)
    labels[:50, :70] = 1
    image, found = random_crop(
        np.random.default_rng(seed), np.dstack([labels * 250] * 3), labels, 96
    )
    assert np.mean(((image[..., 1] > 90) == found)[found != 255]) > 0.95


@pytest.mark.slow
def test_weights_that_overflow_fp16_do_not_get_it_as_their_default(tmp_path):
    arguments = {"backbone": "resnet18", "size": 64, "classes": ["wood", "paint"]}
    torch.manual_seed(0)
    weights = Dms46(**arguments).state_dict()
    weights["fuse.norm.weight"] *= 1e8
    weights["classify.weight"] /= 1e8
    manifest = write_model(
        Checkpoint("dms46", arguments, weights, "", ""), read_samples([]), tmp_path
    )
    assert (manifest.checks["fp16"].passed, manifest.gpu_precision) == (False, "fp32")


def test_rendered_frames_do_not_count_for_calibration():
    with pytest.raises(InputError, match="real frames"):
        read_samples([DEMO_CLIP])
