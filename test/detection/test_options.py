"""The CRF, the second opinion, and the limit on materials."""

import json

import numpy as np
import pytest

from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.materials import INDEX_OF, MIRROR, UNKNOWN
from mirror_perception.core.settings import Settings
from mirror_perception.inference.models.inputs import input_size
from mirror_perception.inference.models.manifest import Input
from mirror_perception.pipeline import Pipeline
from support.models import constant_model, edit_manifest
from support.walls import CAMERA

COLUMNS = np.tile(np.arange(64), (48, 1))
TWO_MIRRORS = (COLUMNS < 16) | (COLUMNS >= 48)
BLACK = Frame(np.zeros((48, 64, 3), np.uint8))


@pytest.fixture
def models(tmp_path):
    labels = np.uint8([INDEX_OF[name] for name in ("wood", "skin", "mirror", "wood")])[
        COLUMNS // 16
    ]
    reflective = np.float32(np.where(COLUMNS < 32, 0.6, 0.1))
    classes = ["wood", "skin", "mirror"]
    finder = constant_model(tmp_path / "a", "finder", mirror=np.float32(TWO_MIRRORS))
    labeller = constant_model(
        tmp_path / "b", "labeller", classes, materials=labels, reflective=reflective
    )
    return {"mirror_model": str(finder), "material_model": str(labeller), "backend": "onnxruntime"}


def test_materials_say_mirror_exactly_where_the_mask_does(models):
    result = Pipeline(Settings(**models)).process(BLACK)
    assert np.array_equal(result.mask, TWO_MIRRORS)
    assert result.materials[0, ::16].tolist() == [MIRROR, INDEX_OF["skin"], UNKNOWN, MIRROR]


def test_the_second_opinion_drops_the_mirror_that_it_doubts(models):
    result = Pipeline(Settings(**models, second_opinion=0.3)).process(BLACK, materials=False)
    assert np.array_equal(result.mask, COLUMNS < 16)


def test_a_second_opinion_needs_scores(models):
    with pytest.raises(InputError, match="dms46"):
        Pipeline(Settings(**models | {"material_model": "none"}, second_opinion=0.3))


@pytest.mark.parametrize("written", ["wood", "Wood, mirror", "['wood']"])
def test_only_named_materials_are_given(models, written):
    pipeline = Pipeline(Settings(**models, material_classes=written))
    assert [material.name for material in pipeline.segmenter.legend] == ["glass", "mirror", "wood"]
    assert INDEX_OF["skin"] not in pipeline.process(BLACK).materials


def test_a_material_that_the_model_lacks_is_refused(models):
    with pytest.raises(InputError, match="never gives brick"):
        Pipeline(Settings(**models, material_classes="brick"))


def test_the_crf_moves_an_outline_to_the_colour_edge(tmp_path):
    soft = np.float32(
        np.where(COLUMNS < 36, 0.8, 0.2) - 0.25 * (abs(COLUMNS - 34) < 3) * (COLUMNS < 36)
    )
    color = np.dstack([np.uint8(np.where(COLUMNS < 32, 200, 40))] * 3)
    color.flags.writeable = False
    model = str(constant_model(tmp_path / "model", "finder", mirror=soft))
    result = Pipeline(Settings(model, "none", "onnxruntime", refine="crf")).process(Frame(color))
    assert np.array_equal(result.probability > 0.5, COLUMNS < 36)
    assert np.array_equal(result.mask, COLUMNS < 32)


@pytest.mark.parametrize(
    ("frame", "size"),
    [
        ((640, 480), (512, 384)),
        ((848, 480), (512, 290)),
        ((49, 98), (256, 512)),
        ((999, 9), (512, 32)),
    ],
)
def test_keeping_the_aspect_rounds_up(frame, size):
    assert input_size(Input(512, 512, keep_aspect=True), frame) == size


@pytest.mark.parametrize(
    ("margin", "has_depth", "expected"),
    [(None, True, [0, 1, 0, 1]), (0.5, True, [1, 1, 0, 0]), (0.5, False, [1, 1, 0, 1])],
    ids=["a folder of release 0.1", "with depth", "colour alone"],
)
def test_a_margin_of_format_1_completes_a_sure_mirror_and_drops_a_doubtful_one(
    tmp_path, margin, has_depth, expected
):
    folder = constant_model(
        tmp_path / "m", "m", mirror=np.float32([0.3, 0.9, 0, 0.6])[COLUMNS // 16]
    )
    edit_manifest(folder, format=1, margins=margin and [margin, margin])
    manifest = json.loads((folder / "manifest.json").read_text())
    kept = {key: value for key, value in manifest.items() if value is not None}
    (folder / "manifest.json").write_text(json.dumps(kept))
    depth = (Depth(np.ones((120, 160), np.float32)), CAMERA) if has_depth else ()
    frame = Frame(np.zeros((120, 160, 3), np.uint8), *depth)
    segmenter = Pipeline(Settings(mirror_model=str(folder), material_model="none")).segmenter
    assert segmenter.segment(frame).mask[0, 20::40].tolist() == expected
