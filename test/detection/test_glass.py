"""Where the probability of glass comes from, and how it is written and scored."""

import numpy as np
import pytest

from mirror_perception.core.frame import Frame
from mirror_perception.core.materials import GLASS, INDEX_OF
from mirror_perception.core.settings import Settings
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.images import read_labels, read_mask, write_image
from mirror_perception.tools.main import main
from support.drives import command
from support.gallery import Gallery, at, write_folder
from support.models import constant_model, training

QUARTERS = np.tile(np.arange(64) // 16, (48, 1))
BLACK = np.zeros((48, 64, 3), np.uint8)
MIRROR = np.float32(QUARTERS == 0)
PANE = np.float32([0.8, 0.8, 0.4, 0])[QUARTERS]
LABELS = np.int32([INDEX_OF["wood"]] * 3 + [GLASS])[QUARTERS]
SCORES = np.float32([0, 0, 0.1, 0.7])[QUARTERS]


@pytest.mark.parametrize(
    ("finder", "labeller", "expected"),
    [
        ({"glass": PANE}, {"glass": SCORES}, PANE),
        ({}, {"glass": SCORES}, SCORES),
        ({}, {}, QUARTERS == 3),
    ],
    ids=["the mirror model's", "the material model's", "the material model's labels"],
)
def test_the_best_source_gives_it(tmp_path, finder, labeller, expected):
    first = constant_model(tmp_path / "a", "a", mirror=MIRROR, **finder)
    second = constant_model(tmp_path / "b", "b", ["wood", "glass"], materials=LABELS, **labeller)
    result = Pipeline(Settings(str(first), str(second), "onnxruntime")).process(Frame(BLACK))
    assert np.array_equal(result.glass, expected)


def test_models_that_know_no_glass_give_no_probability(wall_model):
    settings = Settings(str(wall_model), str(wall_model), "onnxruntime")
    assert Pipeline(settings).process(Frame(BLACK)).glass is None


def test_run_writes_it_and_evaluate_scores_each_kind_of_place(tmp_path, capsys):
    model = constant_model(tmp_path / "model", "a", mirror=MIRROR, glass=PANE)
    photos, out = tmp_path / "photos", tmp_path / "out"
    for name in ("gyms_a_1", "gyms_a_2", "lifts_b_1"):
        write_image(photos / "image" / f"{name}.png", BLACK)
        write_image(photos / "mask" / f"{name}.png", (QUARTERS == 0) & (name == "lifts_b_1"))
    write_image(photos / "glass/gyms_a_1.png", (QUARTERS == 1) | (QUARTERS == 2))
    models = ["--mirror-model", str(model), "--material-model", "none"]
    assert main(["run", str(photos), "--out", str(out), *models]) == 0
    assert np.array_equal(read_mask(out / "glass/gyms_a_1.png"), QUARTERS == 1)
    assert read_labels(out / "glass_probability/gyms_a_1.png")[0, ::16].tolist() == [
        204,
        204,
        102,
        0,
    ]

    for source in (["--results", out], models):
        capsys.readouterr()
        assert training("evaluate", photos, "--by-kind", *source) == 0
        assert {
            "gyms - 0.500 (1) 1 of 1 1 of 1",
            "lifts 1.000 (1) - - -",
            "all 1.000 (1) 0.500 (1) 1 of 1 1 of 1",
        } <= {" ".join(line.split()) for line in capsys.readouterr().out.splitlines()}


def test_the_maps_glass_is_not_published_as_a_mirror(tmp_path):
    shots = [Gallery().shot(at())]
    frames = write_folder(tmp_path / "frames", shots)
    (tmp_path / "map.yaml").write_text(
        "format: 1\nsurfaces:\n  - {kind: glass, from: [2, 0], to: [2, 3], heights: [0, 2.4]}\n"
    )
    model = constant_model(tmp_path / "model", "a", ["wood"], materials=LABELS[:, :1])
    options = ["--map-file", tmp_path / "map.yaml", "--masks", frames / "mask"]
    options += ["--mirror-model", "none", "--material-model", model, "--out", tmp_path / "out"]
    assert command("run", frames, *options) == 0

    mask, labels = (
        read_labels(tmp_path / "out" / each / "0.png") for each in ("mask", "materials")
    )
    middle = mask.shape[1] // 2
    assert (mask[50:70, : middle - 3] == 127).all()
    assert set(np.unique(mask[:, middle + 3 :])) == {0, 255}
    assert np.array_equal(labels == GLASS, mask == 127)
    assert np.array_equal(labels == INDEX_OF["mirror"], mask == 255)
    assert np.array_equal(read_mask(tmp_path / "out/glass/0.png"), mask == 127)


def test_a_published_mask_with_glass_alone_is_read_as_having_no_mirror(tmp_path):
    write_image(tmp_path / "mask.png", np.uint8(127 * (QUARTERS == 1)))
    assert not read_mask(tmp_path / "mask.png").any()
