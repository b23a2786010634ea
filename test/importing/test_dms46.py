import hashlib
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from mirror_perception.core.errors import ModelError
from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import Settings
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.inference.models.manifest import read_manifest
from support.data import demo_frame
from support.models import engine_of, training
from support.released import apple_stand_in, normalised, save_torchscript


@contextmanager
def serving(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def source():
    return apple_stand_in()


@pytest.fixture(scope="module")
def installed(source, module_home):
    """By way of a download."""
    with zipfile.ZipFile(module_home / "dms46_v1.zip", "w") as archive:
        archive.write(save_torchscript(source, module_home / "module"), "DMS46_v1.pt")
    checksum = hashlib.sha256((module_home / "dms46_v1.zip").read_bytes()).hexdigest()
    with serving(module_home) as host:
        assert (
            training("import", "dms46", "--url", f"{host}/dms46_v1.zip", "--sha256", checksum) == 0
        )
    return module_home / "models" / "dms46"


def labels_of(module, picture, size):
    with torch.no_grad():
        scaled = Image.fromarray(picture).resize(size, Image.Resampling.LANCZOS)
        return module(normalised(scaled))[0][0, 0].numpy()


def installed_labels(picture, **settings):
    segmenter = Segmenter(Settings("none", "dms46", **settings))
    return segmenter.networks["materials"].infer(Frame(picture), ["materials"])["materials"]


@pytest.mark.parametrize(
    ("frame", "size", "backend"),
    [
        ((640, 480), (512, 384), "onnxruntime"),
        ((1280, 720), (512, 288), "onnxruntime"),
        ((500, 731), (351, 512), "onnxruntime"),
        ((848, 480), (512, 290), "torch"),
    ],
)
def test_labels_are_the_sources_at_every_shape(installed, source, frame, size, backend):
    picture = cv2.resize(demo_frame("0010").color, frame)
    expected = labels_of(source, picture, size)
    counts = np.unique(expected, return_counts=True)[1]
    assert len(counts) >= 10
    assert counts.max() < expected.size / 2
    assert (
        np.mean(installed_labels(picture, backend=backend, precision="fp32") == expected) >= 0.999
    )


def test_it_is_the_rebuilt_network_with_scores(installed):
    manifest = read_manifest(installed)
    assert (manifest.torchscript, manifest.outputs) == (None, ("materials", "reflective", "glass"))
    assert manifest.checks["demo"].passed


def test_an_fp16_engine_builds(installed):
    assert 80e6 < engine_of("dms46").stat().st_size < 140e6


@pytest.mark.slow
def test_a_wrong_dilation_is_caught_and_the_module_is_served(fresh_home, tmp_path, caplog):
    other = apple_stand_in()
    other.encoder.layer4[0].conv2.dilation = other.encoder.layer4[0].conv2.padding = (4, 4)
    assert training("import", "dms46", save_torchscript(other, tmp_path / "DMS46_v1.pt")) == 0
    assert "is not built as we expected: the rebuilt network gives" in caplog.text
    picture = demo_frame("0010").color[:200]
    assert np.mean(installed_labels(picture) == labels_of(other, picture, (512, 160))) >= 0.999
    with pytest.raises(ModelError, match="only torch runs"):
        installed_labels(picture, backend="onnxruntime")


class OtherLayout(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.head = torch.nn.Conv2d(3, 46, 1)

    def forward(self, x):
        return [self.head(x).argmax(1, keepdim=True)]


def test_other_keys_are_named_and_the_module_is_served(fresh_home, tmp_path, caplog, capsys):
    other, picture = OtherLayout(), demo_frame("0010").color
    assert training("import", "dms46", save_torchscript(other, tmp_path / "DMS46_v1.pt")) == 0
    assert "keys missing: encoder.conv1.weight" in caplog.text
    assert "keys extra: head.weight, head.bias" in caplog.text
    assert "Terms: DMS-46 is by Upchurch and Niu" in capsys.readouterr().out
    assert np.mean(installed_labels(picture) == labels_of(other, picture, (512, 384))) >= 0.999
    assert training("export", "dms46", "--out", tmp_path / "copy") == 1
    assert "copy it as it is" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "cause"), [("absent.zip", "404"), ("other.zip", "its SHA-256 is")]
)
def test_a_bad_download_installs_nothing(fresh_home, tmp_path, capsys, name, cause):
    (tmp_path / "other.zip").write_text("something else")
    with serving(tmp_path) as host:
        assert training("import", "dms46", "--url", f"{host}/{name}") == 1
    assert cause in capsys.readouterr().err
    assert not list(fresh_home.glob("models/*"))
