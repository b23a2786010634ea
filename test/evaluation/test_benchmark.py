import numpy as np
import pytest

from mirror_training.evaluation.baselines import interpolated, ring_ransac
from mirror_training.evaluation.benchmark import DepthBenchmark
from support.models import training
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
    rows = {name.strip(): row.split() for name, row in benchmark.summary().items()}
    assert rows["our correction"] == ["0.250", "m", "50.0%", "50.00%", "0"]
    assert rows["easy"] == ["1", "100.0%", "0.0%", "100.0%", "100.0%"]
    assert rows["hard"][:2] == ["1", "0.0%"]
    assert rows["doorway"] == ["1", "100.0%", "100.0%", "0.0%", "0.0%"]
    assert rows["0.9 to 1"] == ["10", "100%", "0%"]


def test_rendered_cases_are_scored_through_the_commands(tmp_path, capsys):
    cases, size = tmp_path / "cases", ("--width", 160, "--height", 120, "--samples", 1)
    assert training("render", "--scene", "cases", "--count", 2, *size, "--out", cases) == 0
    assert training("evaluate", cases, "--masks", cases / "given") == 0
    rows = {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines()}
    assert float(rows["rough-outline"][1].rstrip("%")) > 90
