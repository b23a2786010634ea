"""Getting `large`, and using it."""

import subprocess
import sys

import numpy as np
import pytest

from mirror_perception.core.errors import ModelError
from mirror_perception.core.materials import GLASS, INDEX_OF
from mirror_perception.core.settings import Settings
from mirror_perception.detection.choice import choose_networks
from mirror_perception.inference import network
from mirror_perception.inference.models.backbone import DINOV2_BASE, weights_file
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.models.store import SHIPPED, installed_models
from mirror_perception.inference.reference import Reference, tolerance
from mirror_perception.pipeline import Pipeline
from mirror_perception.tools.main import main
from support import drives
from support.data import DOORWAY, MIRROR, contents, demo_frame, demo_truth, iou
from support.hub import hub, load_without_hub
from support.models import constant_model, edit_manifest, engine_of

GET = ["models", "get", "large", "--backend", "onnxruntime"]
WITHOUT_TORCH = (
    "import sys; sys.modules['torch'] = None;"
    "from mirror_perception.tools.main import main; sys.exit(main(sys.argv[1:]))"
)


def get(environment, *options):
    command = [sys.executable, "-c", WITHOUT_TORCH, *GET, *map(str, options)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def home_with_large(tmp_path_factory):
    """It is got from a folder, in a process that has neither torch nor a hub."""
    home = tmp_path_factory.mktemp("large")
    folder = weights_file(DINOV2_BASE.name, None, DINOV2_BASE.revision).parent
    with hub(home / "hub") as environment:
        done = get(environment | {"MIRROR_PERCEPTION_HOME": str(home)}, "--backbone-folder", folder)
    assert "large: ready on onnxruntime int8" in done.stdout, done.stderr
    return home


@pytest.fixture
def installed(home_with_large, monkeypatch):
    monkeypatch.setenv("MIRROR_PERCEPTION_HOME", str(home_with_large))


def chosen(**options):
    networks = choose_networks({"mirror": "auto"}, Settings(), **options)
    return networks["mirror"].manifest.name


def test_both_models_together_stay_under_55_mb():
    assert sum(len(file) for each in SHIPPED.values() for file in contents(each).values()) < 55e6


def test_naming_it_before_getting_it_gives_the_command(fresh_home):
    with pytest.raises(ModelError, match="mirror-perception models get large"):
        Pipeline(Settings("large"))
    assert not fresh_home.exists()


@pytest.mark.parametrize(
    ("served", "cause"),
    [
        ({}, "could not be downloaded"),
        ({"content": b"half", "promised": 1000}, "could not be downloaded"),
        ({"content": b"<html>Sign in</html>"}, "cut off, damaged or from another model"),
    ],
    ids=["no file", "a cut download", "a wrong file"],
)
def test_a_bad_download_installs_nothing_and_says_why(fresh_home, tmp_path, served, cause):
    with hub(tmp_path / "hub", **served) as environment:
        done = get(environment)
    assert done.returncode == 1
    assert cause in done.stderr.splitlines()[-1]
    assert not fresh_home.exists()


@pytest.mark.parametrize(("content", "cause"), [(b"other", "another model"), (None, "be read")])
def test_a_wrong_folder_installs_nothing(fresh_home, tmp_path, capsys, content, cause):
    if content:
        (tmp_path / "model.safetensors").write_bytes(content)
    assert main([*GET, "--backbone-folder", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err
    assert installed_models() == ["compact"]


@pytest.mark.parametrize(("names", "cause"), [([], "get large"), (["dms46"], "import dms46")])
def test_what_cannot_be_got_is_refused(capsys, names, cause):
    assert main(["models", "get", *names]) == 1
    assert cause in capsys.readouterr().err


def test_it_finds_the_mirror_and_leaves_the_doorway_open(installed):
    pipeline = Pipeline(Settings("large", "large"))
    assert iou(pipeline.process(demo_frame(MIRROR)).mask, demo_truth(MIRROR)[0]) > 0.9
    frame = demo_frame(DOORWAY)
    result = pipeline.process(frame)
    assert np.array_equal(result.depth.raw, frame.depth.raw)
    assert np.bincount(result.materials.ravel()).argmax() == INDEX_OF["paint"]
    assert result.glass.shape == result.mask.shape
    assert GLASS in [material.index for material in pipeline.segmenter.legend]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "precision"), [("onnxruntime", "fp32"), ("onnxruntime", "int8"), ("torch", "fp16")]
)
def test_each_backend_gives_what_it_gave_at_export(installed, backend, precision):
    model = Model(SHIPPED["large"])
    difference = network.Network(model, backend, precision).difference(Reference.of(model))
    assert difference <= tolerance(precision)


@pytest.mark.slow
def test_a_precision_that_was_not_prepared_needs_no_hub(installed, tmp_path):
    assert load_without_hub(tmp_path, mirror_model="large", precision="fp32").returncode == 0


def test_its_fp16_engine_builds(installed):
    assert 150e6 < engine_of("large").stat().st_size < 250e6


@pytest.mark.no_gpu
def test_on_a_cpu_auto_takes_it_only_in_a_survey(installed):
    assert (chosen(), chosen(is_survey=True)) == ("compact", "large")


@pytest.mark.no_gpu
def test_on_a_gpu_auto_takes_it_unless_the_papers_network_is_there(
    installed, home_with_large, tmp_path, monkeypatch
):
    """The choice is told that torch has a GPU. The networks still run, on the CPU."""
    monkeypatch.setattr(network, "gpu_obstacle", lambda name: "" if name == "torch" else "absent")
    assert chosen() == "large"
    monkeypatch.setenv("MIRROR_PERCEPTION_HOME", str(tmp_path))
    (tmp_path / "backbones").symlink_to(home_with_large / "backbones")
    folder = constant_model(tmp_path / "models/mirrornet", "mirrornet", mirror=np.float32([[0]]))
    edit_manifest(folder, checks={"demo": {"passed": True, "finding": ""}})
    assert (chosen(), chosen(is_survey=True)) == ("mirrornet", "mirrornet")


@pytest.mark.slow
def test_a_survey_with_it_finds_the_mirror_and_gives_no_advice(installed, tmp_path, capsys):
    assert drives.command("survey", drives.drive_bag(tmp_path / "bag"), "--out", tmp_path) == 0
    expected = pytest.approx(("mirror", 4, 4, *drives.GLASS), abs=0.06)
    assert drives.spans(tmp_path / "map.yaml") == [expected]
    assert "Surveyed with large" in (tmp_path / "map.yaml").read_text()
    assert "models get large" not in capsys.readouterr().out
