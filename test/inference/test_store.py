import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mirror_perception.core.errors import ModelError
from mirror_perception.core.files import sha256
from mirror_perception.core.settings import Settings
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.inference.models.home import home
from mirror_perception.inference.models.manifest import WEIGHTS
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.models.store import SHIPPED, find_model
from mirror_perception.inference.network import Network
from support.data import MIRROR, demo_frame
from support.hub import load_without_hub
from support.models import edit_manifest


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(SHIPPED["compact"], tmp_path / "copy"))


def test_the_first_start_needs_no_hub_and_writes_nothing(fresh_home, tmp_path):
    assert load_without_hub(tmp_path).returncode == 0
    assert not fresh_home.exists()


def test_truncated_weights_are_refused(copy):
    (copy / WEIGHTS).write_bytes((copy / WEIGHTS).read_bytes()[:1000])
    with pytest.raises(ModelError, match=r"weights\.safetensors is cut off"):
        Segmenter(Settings(mirror_model=str(copy)))


def test_other_weights_under_the_same_graph_have_another_engine(copy):
    (copy / WEIGHTS).write_bytes((copy / WEIGHTS).read_bytes()[:-1] + b"x")
    edit_manifest(copy, weights_sha256=sha256(copy / WEIGHTS))
    assert Model(copy).graph("fp16").sha256 != Model(SHIPPED["compact"]).graph("fp16").sha256


@pytest.mark.parametrize("link", [os.symlink, os.link], ids=["colcon's links", "uv's links"])
@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_a_model_that_is_installed_as_links_runs(copy, tmp_path, link, precision):
    linked = Path(shutil.copytree(copy, tmp_path / "linked", copy_function=link))
    network = Network(Model(linked), "onnxruntime", precision)
    assert np.max(network.infer(demo_frame(MIRROR), ["mirror"])["mirror"]) > 0.9


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99}, "upgrade"),
        ({"classes": ["cheese"]}, "cheese"),
        ({"name": "../elsewhere"}, "name"),
        ({"outputs": ["mirror"]}, "gives mirror, not materials"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(copy, change, cause):
    edit_manifest(copy, **change)
    with pytest.raises(ModelError, match=cause):
        Segmenter(Settings(material_model=str(copy)))


def test_an_installed_model_is_found_by_name(fresh_home):
    shutil.copytree(SHIPPED["compact"], home() / "models" / "mine")
    assert find_model("mine") == fresh_home.resolve() / "models" / "mine"
    with pytest.raises(ModelError, match="auto, compact, mine"):
        find_model("yours")


def test_the_memory_that_loading_takes_is_given_back():
    code = (
        "from mirror_perception.pipeline import Pipeline, Settings;"
        "kept = Pipeline(Settings(backend='onnxruntime')); print(open('/proc/self/statm').read())"
    )
    pages = int(subprocess.check_output([sys.executable, "-c", code]).split()[1])
    assert pages * os.sysconf("SC_PAGE_SIZE") < 350e6


def test_running_a_model_starts_no_telemetry(pipeline, tmp_path):
    """With telemetry on, ONNX Runtime stores a device id in the user's cache folder."""
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    code = (
        "import os; from mirror_perception.pipeline import Pipeline, Settings;"
        "Pipeline(Settings(backend='onnxruntime')); print(os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"1\n"
    assert not list(tmp_path.rglob("Microsoft"))
