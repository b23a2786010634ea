"""Run these with `pytest -m gpu`."""

import numpy as np
import pytest
import torch

from mirror_perception.core.files import sha256
from mirror_perception.core.frame import Frame
from mirror_perception.inference.agreement import LIMITS, Agreement
from mirror_perception.inference.backends import engines
from mirror_perception.inference.backends.hardware import GPU_BACKENDS, gpu_obstacle
from mirror_perception.inference.backends.tensor_rt import TensorRtRunner
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.models.store import SHIPPED
from mirror_perception.inference.network import Network
from mirror_perception.tools.main import main
from mirror_training.checkpoint import Checkpoint
from mirror_training.export.folders import write_model
from mirror_training.export.samples import read_samples
from mirror_training.networks.catalogue import NETWORKS
from support.data import DOORWAY, MIRROR, demo_frame, small_clip
from support.models import training

pytestmark = pytest.mark.gpu


def need(backend):
    if obstacle := gpu_obstacle(backend):
        pytest.skip(obstacle)


@pytest.fixture(scope="module", params=["compact", "large", "mirrornet", "dms46"])
def model(request, tmp_path_factory):
    if request.param in SHIPPED:
        return Model(SHIPPED[request.param])
    torch.manual_seed(0)
    weights, folder = NETWORKS[request.param]().state_dict(), tmp_path_factory.mktemp("model")
    write_model(
        Checkpoint(request.param, {}, weights, "Untrained.", ""), read_samples(None), folder
    )
    return Model(folder)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("backend", GPU_BACKENDS)
def test_results_agree_with_the_cpu_and_outlast_the_next_frame(
    model, backend, precision, fresh_home
):
    need(backend)
    reference, network = Network(model, "onnxruntime", "fp32"), Network(model, backend, precision)
    frames = [demo_frame(DOORWAY), demo_frame(MIRROR), Frame(demo_frame(MIRROR).color[:360])]
    answers, agreement = [network.infer(f, model.manifest.outputs) for f in frames], Agreement()
    for frame, answer in zip(frames, answers, strict=True):
        agreement.add(reference.infer(frame, model.manifest.outputs), answer)
    assert network.on_gpu
    assert agreement.difference <= LIMITS["fp16"]


def test_an_engine_that_will_not_load_is_rebuilt():
    need("tensorrt")
    model = Model(SHIPPED["compact"])
    graph = model.graph("fp16")
    engines.build_engine(graph, unless_cached=True)
    engines.engine_path(graph).write_bytes(b"from another TensorRT")
    engines.engine_path(graph).with_suffix(".sha256").write_text(sha256(engines.engine_path(graph)))
    inputs = network_inputs(model.manifest.inputs, demo_frame(MIRROR).color)
    assert np.max(TensorRtRunner(graph).run(inputs, ["mirror"])["mirror"]) > 0.5


def test_doctor_is_content():
    assert main(["doctor", "compact"]) == 0


def test_training_in_mixed_precision(tmp_path):
    need("torch")
    options = ["--backbone", "resnet18", "--size", 64, "--steps", 3, "--batch-size", 2]
    assert (
        training(
            "train", "mirrornet", small_clip(tmp_path / "clip"), *options, "--out", tmp_path / "run"
        )
        == 0
    )
    assert Checkpoint.load(tmp_path / "run").training["step"] == 3
