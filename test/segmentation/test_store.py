import os
import shutil
import subprocess
import sys
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from mirror_perception.errors import ModelError
from mirror_perception.segmentation.backbone import DINOV2_SMALL
from mirror_perception.segmentation.segmenter import Segmenter
from mirror_perception.segmentation.store import SHIPPED, find_model, home, prepare
from mirror_perception.settings import Settings
from support.models import edit_manifest


@pytest.fixture
def heads(tmp_path):
    return Path(shutil.copytree(SHIPPED, tmp_path / "heads"))


@pytest.fixture
def without_hub(tmp_path):
    """Loads the default model in a process whose hub has no files, and whose cache is empty."""

    class Empty(SimpleHTTPRequestHandler):
        def send_head(self):
            self.send_error(404)

    def load(settings=""):
        code = (
            "from mirror_perception.pipeline import Pipeline, Settings;"
            f"Pipeline(Settings({settings}))"
        )
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        command = [sys.executable, "-c", code]
        return subprocess.run(command, env=os.environ | hub, capture_output=True, text=True)

    with HTTPServer(("127.0.0.1", 0), Empty) as server:
        threading.Thread(target=server.serve_forever).start()
        yield load
        server.shutdown()


def test_a_prepared_model_needs_no_hub(pipeline, without_hub):
    assert without_hub().returncode == 0


def test_without_a_hub_the_error_says_what_to_do_and_that_works(fresh_home, without_hub):
    assert "`backbone_folder`" in without_hub().stderr
    assert not list(fresh_home.glob("prepared/[!.]*"))
    weights = hf_hub_download(
        DINOV2_SMALL.name, "model.safetensors", revision=DINOV2_SMALL.revision
    )
    assert without_hub(f"backbone_folder={str(Path(weights).parent)!r}").returncode == 0


def test_the_wrong_backbone_is_refused(fresh_home, tmp_path):
    (tmp_path / "model.safetensors").write_text("<html>Sign in</html>")
    with pytest.raises(ModelError, match=r"cut off, damaged.*facebook/dinov2-small"):
        prepare(SHIPPED, tmp_path)


def test_a_home_that_cannot_be_written_is_named(fresh_home):
    fresh_home.write_text("a file")
    with pytest.raises(ModelError, match="MIRROR_PERCEPTION_HOME"):
        prepare(SHIPPED)


def test_truncated_heads_are_refused(fresh_home, heads):
    (heads / "heads.onnx").write_bytes((heads / "heads.onnx").read_bytes()[:1000])
    with pytest.raises(ModelError, match=r"heads\.onnx is cut off"):
        prepare(heads)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99}, "upgrade"),
        ({"classes": ["cheese"]}, "cheese"),
        ({"name": "../elsewhere"}, "name"),
        ({"outputs": ["mirror"]}, "gives mirror, not materials"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(heads, change, cause):
    edit_manifest(heads, **change)
    with pytest.raises(ModelError, match=cause):
        Segmenter(Settings(material_model=str(heads)))


def test_an_installed_model_is_found_by_name(fresh_home):
    shutil.copytree(SHIPPED, home() / "models" / "mine")
    assert find_model("mine") == fresh_home.resolve() / "models" / "mine"
    with pytest.raises(ModelError, match="auto, compact, mine"):
        find_model("yours")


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
