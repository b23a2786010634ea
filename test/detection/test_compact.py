"""The model that ships, on the rendered demo clip."""

import cv2
import numpy as np
import pytest

from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_perception.core.materials import INDEX_OF, UNKNOWN
from mirror_perception.core.settings import Settings
from mirror_perception.inference.models.manifest import read_manifest
from mirror_perception.inference.models.store import SHIPPED
from mirror_perception.pipeline import Pipeline
from support.data import DOORWAY, MIRROR, contents, demo_frame, demo_truth, iou


def test_the_mirror_comes_out_solid_at_its_true_depth(pipeline):
    label, truth = demo_truth(MIRROR)
    error = pipeline.process(demo_frame(MIRROR)).depth.metres[label] - truth[label] / 1000
    assert np.mean(np.abs(error) < 0.05) > 0.98


def test_the_doorway_stays_open(pipeline):
    frame = demo_frame(DOORWAY)
    assert np.array_equal(pipeline.process(frame).depth.raw, frame.depth.raw)


def test_materials_are_in_the_legend_and_the_wall_is_paint(pipeline):
    labels = pipeline.process(demo_frame(DOORWAY)).materials
    assert set(np.unique(labels)) <= {m.index for m in pipeline.segmenter.legend} | {UNKNOWN}
    assert np.bincount(labels.ravel()).argmax() == INDEX_OF["paint"]


@pytest.mark.no_gpu
def test_int8_agrees_with_fp32(pipeline):
    assert pipeline.segmenter.uses["mirror"] == "compact on onnxruntime int8"
    exact = Pipeline(Settings(precision="fp32")).process(demo_frame(MIRROR))
    fast = pipeline.process(demo_frame(MIRROR))
    assert iou(fast.mask, exact.mask) > 0.98
    assert np.mean(fast.materials == exact.materials) > 0.95


@pytest.mark.parametrize("size", [(320, 240), (1280, 960)])
def test_outputs_take_the_depths_size(pipeline, size):
    frame = demo_frame(MIRROR)
    depth = Depth(cv2.resize(frame.depth.raw, size, interpolation=cv2.INTER_NEAREST))
    result = pipeline.process(Frame(frame.color, depth, frame.camera.scaled_to(size)))
    assert result.mask.shape == result.materials.shape == result.probability.shape == size[::-1]
    assert result.mask.mean() == pytest.approx(demo_truth(MIRROR)[0].mean(), rel=0.1)


def test_the_shipped_folder_is_small_and_states_its_terms():
    files = contents(SHIPPED["compact"]).values()
    assert sum(map(len, files)) < 50_000_000
    assert not any(b"site-packages" in file for file in files)
    terms = read_manifest(SHIPPED["compact"]).terms
    assert "non-commercial" in terms
    assert "research" in terms
