import logging

import numpy as np
import pytest

from mirror_perception.core.settings import Settings
from mirror_perception.detection.choice import choose_networks
from mirror_perception.inference import network
from support.models import constant_model, edit_manifest

pytestmark = pytest.mark.no_gpu


@pytest.fixture
def install(caplog, monkeypatch, tmp_path):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("MIRROR_PERCEPTION_HOME", str(tmp_path))

    def install(passed):
        folder = tmp_path / "models" / "mirrornet"
        constant_model(folder, "mirrornet", mirror=np.float32([[0]]))
        edit_manifest(folder, checks={"demo": {"passed": passed, "finding": "IoU 0.1"}})

    return install


@pytest.fixture
def working_gpu(monkeypatch):
    """The choice is told that torch has a GPU. The networks still run, on the CPU."""
    monkeypatch.setattr(network, "gpu_obstacle", lambda name: "" if name == "torch" else "absent")


def chosen(name="auto", **settings):
    return choose_networks({"mirror": name}, Settings(**settings))["mirror"].manifest.name


def test_auto_without_the_papers_network(install, caplog):
    assert chosen() == "compact"
    assert "mirrornet is not installed" in caplog.text


def test_auto_without_a_gpu(install, caplog):
    install(passed=True)
    assert chosen() == "compact"
    assert "mirrornet needs a GPU backend, and there is no NVIDIA GPU" in caplog.text


def test_auto_with_everything(install, working_gpu, caplog):
    install(passed=True)
    assert chosen() == "mirrornet"
    assert "passed its check" in caplog.text
    assert chosen(backend="onnxruntime") == "compact"


def test_a_model_that_failed_its_check_runs_only_when_named(install, working_gpu, caplog):
    install(passed=False)
    assert chosen() == "compact"
    assert "did not pass its check on the demo clip: IoU 0.1" in caplog.text
    assert chosen("mirrornet") == "mirrornet"


def test_one_model_for_both_outputs_is_loaded_once(pipeline):
    assert pipeline.segmenter.networks["mirror"] is pipeline.segmenter.networks["materials"]
