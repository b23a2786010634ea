"""`compact` learns from stand-ins for the papers' networks, on frames that have no labels."""

import shutil

import numpy as np
import pytest

from mirror_perception.core.materials import INDEX_OF
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.store import SHIPPED
from mirror_perception.recordings.images import read_labels, read_mask
from mirror_training.checkpoint import Checkpoint
from support.data import DOORWAY, contents, demo_frame, small_clip
from support.datasets import curve
from support.models import constant_model, training

LEFT_HALF = np.float32([[1, 1, 0, 0]])


@pytest.fixture
def frames(tmp_path, fresh_home):
    """Unlabelled, beside installed teachers that see cork everywhere and a mirror on the left."""
    cork = np.int32([[INDEX_OF["cork"]]])
    constant_model(fresh_home / "models" / "dms46", "dms46", list(INDEX_OF), materials=cork)
    constant_model(fresh_home / "models" / "mirrornet", "mirrornet", mirror=LEFT_HALF)
    folder = small_clip(tmp_path / "frames")
    shutil.rmtree(folder / "mask")
    return folder


def answers(run):
    network, frame = Checkpoint.load(run).build(), demo_frame(DOORWAY)
    return network.predict(network_inputs(network.inputs, frame.color, frame.depth.metres))


@pytest.mark.slow
def test_two_teachers_give_their_mirrors_and_all_their_materials(frames, tmp_path):
    run, before = tmp_path / "run", contents(frames)
    teachers = "--teacher", "mirrornet", "--teacher", "dms46"
    schedule = "--steps", 20, "--batch-size", 2, "--rate", 0.003
    assert training("train", "compact", frames, *teachers, *schedule, "--out", run) == 0
    (taught,) = (run / "taught").iterdir()
    assert read_mask(taught / "mask" / f"{DOORWAY}.png").mean() == 0.5
    assert (read_labels(taught / "labels" / f"{DOORWAY}.png") == INDEX_OF["cork"]).all()
    assert contents(frames) == before

    student, (first, last) = Checkpoint.load(run), curve(run, "loss/mirror")
    assert {*student.arguments["classes"], "mirror"} == set(INDEX_OF)
    assert "taught by mirrornet" in student.origin
    assert "its teacher dms46" in student.terms
    assert last < first
    assert np.mean(answers(run)["materials"] == INDEX_OF["cork"]) > 0.95


def test_a_material_teacher_alone_leaves_the_mirrors_exactly_as_they_were(frames, tmp_path, capsys):
    command = "train", "compact", frames, "--teacher", "dms46", "--start", "compact"
    assert training(*command, "--out", tmp_path / "run") == 1
    assert "--materials-only" in capsys.readouterr().err
    schedule = "--materials-only", "--steps", 60, "--batch-size", 2
    assert training(*command, *schedule, "--out", tmp_path / "run") == 0
    student = answers(tmp_path / "run")
    assert np.array_equal(student["mirror"], answers(SHIPPED["compact"])["mirror"])
    assert np.mean(student["materials"] == INDEX_OF["cork"]) > 0.95


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["compact"], "With a --teacher"),
        (["compact", "--teacher", "nobody"], "'nobody' is neither a folder nor installed"),
        (["compact", "--teacher", "compact", "--teacher", "dms46"], "dms46 gives nothing"),
        (["compact", "--materials-only"], "--start compact"),
        (["mirrornet", "--teacher", "compact"], "only compact"),
    ],
)
def test_what_cannot_be_taught_is_refused(frames, tmp_path, capsys, words, cause):
    assert training("train", words[0], frames, *words[1:], "--out", tmp_path / "run") == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
