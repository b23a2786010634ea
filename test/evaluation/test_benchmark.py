import numpy as np
import pytest

from mirror_training.evaluation.baselines import interpolated, ring_ransac
from mirror_training.evaluation.benchmark import DepthBenchmark
from support.models import training
from support.scores import rows_of
from support.walls import CAMERA, mask_of, wall


@pytest.mark.parametrize("baseline", [interpolated, ring_ransac])
def test_the_baselines_solve_a_mirror_on_a_bare_wall(baseline):
    truth, mask = wall(2.0, 0.1), mask_of()
    assert baseline(np.where(mask, 5, truth), mask, CAMERA) == pytest.approx(truth, abs=0.05)


def test_scores_are_kept_by_case_and_by_method():
    mask, benchmark = mask_of(), DepthBenchmark()
    before, truth = np.where(mask, 5, wall()), np.where(mask, wall(), np.nan)
    benchmark.add("0_easy", CAMERA, before, wall(), mask, truth)
    benchmark.add("1_hard", CAMERA, before, wall(2.5), mask, truth)
    benchmark.add("2_doorway", CAMERA, before, before, mask, np.full_like(truth, np.nan))
    scores = benchmark.summary()
    assert rows_of(scores, "depth")["our correction"] == ["0.250", "m", "50.0%", "50.00%", "0"]
    within = rows_of(scores, "within 5 cm, by case")
    assert within["easy"] == ["1", "100.0%", "0.0%", "100.0%", "100.0%"]
    assert within["hard"][:2] == ["1", "0.0%"]
    assert rows_of(scores, "false masks that make no wall") == {
        "doorway": ["1", "100.0%", "100.0%", "0.0%", "0.0%"]
    }
    assert rows_of(scores, "views, by case")["hard"] == ["0", "of", "1", "-"]
    assert rows_of(scores, "confidence")["0.9 to 1"] == ["10", "100%", "0%"]


def test_rendered_cases_are_scored_through_the_commands(tmp_path, capsys):
    cases, size = tmp_path / "cases", ("--width", 160, "--height", 120, "--samples", 1)
    assert training("render", "--scene", "cases", "--count", 2, *size, "--out", cases) == 0
    assert training("evaluate", cases, "--masks", cases / "given") == 0
    rows = map(str.split, capsys.readouterr().out.splitlines())
    within, solid = (words[1:] for words in rows if words[0] == "rough-outline")
    assert float(within[1].rstrip("%")) > 90
    assert solid == ["1", "of", "1", "-"]
