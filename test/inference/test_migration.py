"""Model folders that releases 0.3.0 and 0.6.0 wrote."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from mirror_perception.core.errors import ModelError
from mirror_perception.core.materials import INDEX_OF
from mirror_perception.core.settings import Settings
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.inference.models.backbone import DINOV2_SMALL, weights_file
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.network import Network
from mirror_perception.inference.reference import Reference
from support.data import MIRROR, contents, demo_frame, demo_truth, iou
from support.hub import load_without_hub

ANSWERS_OF_0_3 = {"0002": (0, 164_169), "0008": (66_417, 146_377), "0014": (88_257, 163_561)}
"""Pixels of mirror and of paint in frames of the demo clip, in fp32."""


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 0.001), ("int8", 0.05)])
def test_heads_give_the_answers_that_they_gave(heads_of_0_3, precision, tolerance):
    before, name = contents(heads_of_0_3), str(heads_of_0_3)
    segmenter = Segmenter(Settings(name, name, "onnxruntime", precision))
    for frame, expected in ANSWERS_OF_0_3.items():
        seen = segmenter.segment(demo_frame(frame))
        found = seen.mask.sum(), np.sum(seen.materials == INDEX_OF["paint"])
        assert found == pytest.approx(expected, rel=tolerance)
    assert contents(heads_of_0_3) == before


def test_compact_of_0_6_gives_the_answers_stored_with_it(compact_of_0_6):
    model = Model(compact_of_0_6)
    assert Network(model, "onnxruntime", "fp32").difference(Reference.of(model)) < 0.001
    seen = Segmenter(Settings(str(compact_of_0_6), "none")).segment(demo_frame(MIRROR))
    assert iou(seen.mask, demo_truth(MIRROR)[0]) > 0.9


def test_without_a_hub_the_error_says_what_to_do_and_that_works(heads_of_0_3, fresh_home, tmp_path):
    assert "`backbone_folder`" in load_without_hub(tmp_path, mirror_model=heads_of_0_3).stderr
    assert not list(fresh_home.rglob("*.onnx"))
    folder = weights_file(DINOV2_SMALL.name, None, DINOV2_SMALL.revision).parent
    for settings in ({"backbone_folder": folder}, {}):
        assert load_without_hub(tmp_path, mirror_model=heads_of_0_3, **settings).returncode == 0


def test_the_wrong_backbone_is_refused(heads_of_0_3, fresh_home, tmp_path):
    (tmp_path / "model.safetensors").write_text("<html>Sign in</html>")
    with pytest.raises(ModelError, match=r"cut off, damaged.*facebook/dinov2-small"):
        Model(heads_of_0_3, str(tmp_path)).graph("int8")


def test_a_home_that_cannot_be_written_is_named(heads_of_0_3, fresh_home):
    fresh_home.write_text("a file")
    with pytest.raises(ModelError, match="MIRROR_PERCEPTION_HOME"):
        Model(heads_of_0_3).graph("int8")


def test_truncated_heads_are_refused(heads_of_0_3, fresh_home, tmp_path):
    heads = Path(shutil.copytree(heads_of_0_3, tmp_path / "heads"))
    (heads / "heads.onnx").write_bytes((heads / "heads.onnx").read_bytes()[:1000])
    with pytest.raises(ModelError, match=r"heads\.onnx is cut off"):
        Model(heads).graph("int8")


def test_a_damaged_cache_is_prepared_again(heads_of_0_3):
    graph = Model(heads_of_0_3).graph("int8").path
    whole = graph.read_bytes()
    graph.write_bytes(whole[:1000])
    assert Model(heads_of_0_3).graph("int8").path.read_bytes() == whole
