import numpy as np
import pytest

from mirror_training.cli.main import main
from mirror_training.evaluation.depth import SurfaceScores, WallScores, is_false_wall
from mirror_training.evaluation.masks import MaskScores
from mirror_training.evaluation.photos import MaterialScores
from support.data import small_clip
from support.walls import mask_of, wall


def test_pooled_iou_counts_mirror_free_frames():
    scores = MaskScores()
    scores.add(np.array([True, True, False]), np.array([False, True, True]))
    scores.add(np.array([True, True, False]), np.zeros(3, bool))
    summary = scores.summary()
    assert (summary["mirror pooled IoU"], summary["mean IoU of mirror frames"]) == (
        "0.200",
        "0.333",
    )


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
    scores = MaterialScores([2, 4])
    scores.add(np.uint8([2, 2, 255, 4, 4, 2, 2]), np.uint8([2, 2, 2, 2, 4, 9, 255]))
    summary = scores.summary()
    assert summary["pixel accuracy"] == "0.600"
    assert summary["mean class accuracy"] == "0.750"
    assert summary["mean IoU"] == "0.500"


def test_evaluate_prints_the_scores(tmp_path, capsys):
    clip = str(small_clip(tmp_path))
    assert main(["evaluate", clip, "--results", clip]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"mirror pooled IoU 1.000", "false walls 0 of 1 (0.0%)"} <= set(lines)
