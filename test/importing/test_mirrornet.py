import numpy as np
import pytest
import torch

from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import Settings
from mirror_perception.inference.models.manifest import read_manifest
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.images import read_labels, write_image
from mirror_perception.tools.main import main as runtime
from mirror_training.checkpoint import Checkpoint
from support.models import engine_of, training
from support.released import CONFORMANCE, CONFORMANCE_IMAGE, conformance_weights, save_as_in_2019


@pytest.fixture(scope="module")
def expected():
    if not CONFORMANCE.is_dir():
        pytest.skip(f"no conformance data in {CONFORMANCE}")
    return {
        level: np.squeeze(values) for level, values in np.load(CONFORMANCE / "expected.npz").items()
    }


@pytest.fixture(scope="module")
def installed(expected, module_home):
    save_as_in_2019(conformance_weights(), module_home / "MirrorNet.pth")
    assert training("import", "mirrornet", module_home / "MirrorNet.pth") == 0
    return module_home / "models" / "mirrornet"


def test_all_four_maps_are_the_authors_in_pytorch(installed, expected):
    with torch.no_grad():
        maps = Checkpoint.load(installed).build()(torch.tensor(CONFORMANCE_IMAGE)[None])
    for level, logits in zip((4, 3, 2, 1), maps, strict=True):
        found = logits.sigmoid()[0, ::4, ::4].numpy()
        np.testing.assert_allclose(found, expected[f"level{level}"], atol=1e-4, rtol=0)


@pytest.mark.parametrize("backend", ["onnxruntime", "torch"])
def test_the_answer_is_the_authors_in_fp32(installed, expected, backend):
    pipeline = Pipeline(Settings("mirrornet", "none", backend, "fp32"))
    found = pipeline.process(Frame(CONFORMANCE_IMAGE)).probability[::4, ::4]
    np.testing.assert_allclose(found, expected["level1"], atol=1e-4, rtol=0)


def test_run_writes_that_answer(installed, expected, tmp_path):
    write_image(tmp_path / "in" / "image" / "1.png", CONFORMANCE_IMAGE)
    options = ["--mirror-model", "mirrornet", "--material-model", "none"]
    assert runtime(["run", str(tmp_path / "in"), "--out", str(tmp_path / "out"), *options]) == 0
    found = read_labels(tmp_path / "out" / "probability" / "1.png")[::4, ::4]
    assert np.abs(found - 255 * expected["level1"]).max() < 3


def test_untrained_weights_fail_the_demo_check_and_get_no_int8(installed):
    manifest = read_manifest(installed)
    assert not manifest.checks["demo"].passed
    assert (set(manifest.graphs), manifest.cpu_precision) == ({"fp32", "fp16"}, "fp32")
    assert "BSD" in manifest.terms


def test_an_fp16_engine_builds(installed):
    assert 200e6 < engine_of("mirrornet").stat().st_size < 350e6


def test_a_failed_import_leaves_the_installed_model_alone(installed, module_home, tmp_path, capsys):
    before = (installed / "manifest.json").read_bytes()
    with (module_home / "MirrorNet.pth").open("rb") as file:
        (tmp_path / "part.pth").write_bytes(file.read(5_000_000))
    assert training("import", "mirrornet", tmp_path / "part.pth") == 1
    assert "part.pth is cut off" in capsys.readouterr().err
    assert (installed / "manifest.json").read_bytes() == before
