import numpy as np
import pytest

from mirror_perception.recordings.images import write_image
from mirror_training.evaluation.depth import SurfaceScores, WallScores, is_false_wall
from mirror_training.evaluation.masks import MaskScores
from mirror_training.evaluation.materials import MaterialScores
from support.data import small_clip
from support.models import constant_model, training
from support.walls import mask_of, wall


def test_pooled_iou_counts_mirror_free_frames():
    scores = MaskScores()
    scores.add(np.array([True, True, False]), np.array([False, True, True]))
    scores.add(np.array([True, True, False]), np.zeros(3, bool))
    assert scores.pooled_iou == pytest.approx(1 / 5)
    assert scores.paper_row[0] == pytest.approx(100 / 3)


def test_the_mirror_papers_metrics_are_per_image_and_then_averaged():
    scores, label = MaskScores(), np.arange(10) < 4
    # Three hits, one miss, two false alarms and four rejections.
    probability = np.array([0.9, 0.8, 0.7, 0.4, 0.6, 0.6, 0.1, 0, 0, 0])
    scores.add(probability > 0.5, label, probability)
    first = [
        50,
        0.75,
        0.7,
        1.3 * 0.6 * 0.75 / (0.3 * 0.6 + 0.75),
        0.25,
        100 * (1 - (3 / 4 + 4 / 6) / 2),
    ]
    assert scores.paper_row == pytest.approx(first)
    scores.add(np.zeros(10, bool), label)
    assert scores.paper_row == pytest.approx(np.mean([first, [0, 0, 0.6, 0, 0.4, 50]], axis=0))


@pytest.mark.parametrize(
    ("pixels", "value", "expected"),
    [(6, 2.8, True), (5, 2.8, False), (900, 2.95, False), (6, np.nan, True)],
)
def test_a_false_wall_is_over_half_a_percent_moved_by_over_10_cm(pixels, value, expected):
    before = np.full(1000, 3.0)
    assert is_false_wall(before, np.where(np.arange(1000) < pixels, value, before)) == expected


def test_neither_a_hole_nor_a_reflection_is_solid():
    mask, after, scores = mask_of(), wall(), WallScores()
    after[30:45, 50:110], after[45:60, 50:110] = np.nan, 4.0
    scores.add(np.where(mask, 4.0, wall()), after, mask, mask)
    assert scores.summary() == {"found mirror pixels that are solid": "50.0% (before: 0.0%)"}


def test_only_one_frame_in_twenty_may_be_refused():
    scores, truth = SurfaceScores(), np.full(4, 2.0)
    for after in [truth * np.nan] * 2 + [truth] * 18:
        scores.add(after, truth)
    summary = scores.summary()
    assert (summary["surface RMSE"], summary["surface within 5 cm"]) == ("0.105 m", "90.0%")


def test_unknown_is_wrong_and_other_classes_are_not_scored():
    scores = MaterialScores(["brick", "carpet", "wood"])
    scores.add(np.uint8([2, 2, 255, 4, 4, 2, 2]), np.uint8([2, 2, 2, 2, 4, 9, 255]))
    assert scores.by_class == {"brick": (0.5, 0.5), "carpet": (1.0, 0.5)}
    assert scores.paper_row == pytest.approx((0.6, 0.75, 0.5))


def printed(capsys):
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_on_msds_layout_the_published_rows_stand_beside_ours(tmp_path, capsys):
    write_image(tmp_path / "msd/test/image/1.jpg", np.zeros((40, 40, 3), np.uint8))
    write_image(tmp_path / "msd/test/mask/1.png", np.tile(np.arange(40) < 10, (40, 1)))
    model = constant_model(tmp_path / "model", "all", mirror=np.full((4, 4), 0.75, np.float32))
    assert training("evaluate", tmp_path / "msd", "--mirror-model", model) == 0
    assert printed(capsys)[-3:-1] == [
        "ours 25.00 1.000 0.250 0.302 0.625 50.00",
        "published: MirrorNet on MSD test 78.46 0.933 0.933 0.857 0.085 6.46",
    ]


def test_on_dmss_layout_labels_without_a_photo_are_counted(tmp_path, capsys, caplog):
    # Taxonomy ids: wood, glass, one that is not among the 46, and unlabelled.
    for name in ("1", "2"):
        write_image(
            tmp_path / f"labels/test/{name}.png", np.tile(np.uint8([52, 20, 14, 0]), (4, 1))
        )
    write_image(tmp_path / "images/test/1.jpg", np.zeros((4, 4, 3), np.uint8))
    model = constant_model(tmp_path / "m", "wooden", ["wood", "glass"], materials=np.uint8([[43]]))
    assert (
        training("evaluate", tmp_path, "--material-model", model, "--backend", "onnxruntime") == 0
    )
    assert "Skipping 1 labels" in caplog.text
    assert {
        "ours: wooden on onnxruntime fp32 0.500 0.500 0.250",
        "published: DMS-46 on DMS test 0.729 0.585 0.420",
        "wood 1.000 0.500",
    } <= set(printed(capsys))


def test_evaluate_prints_the_scores(tmp_path, capsys):
    clip = str(small_clip(tmp_path))
    assert training("evaluate", clip, "--results", clip) == 0
    assert {"mirror pooled IoU 1.000", "false walls 0 of 1 (0.0%)"} <= set(printed(capsys))
