import os
import subprocess

import numpy as np
import pytest
from hypothesis import settings

from mirror_perception.inference.backends.hardware import gpu_name
from mirror_perception.pipeline import Pipeline
from mirror_perception.ros.domain import private_domain
from support.data import ROOT, SHARED
from support.models import constant_model
from support.walls import mask_of

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=80)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """No test sees the user's models, or a robot's ROS graph."""
    os.environ.update(private_domain())
    os.environ["MIRROR_PERCEPTION_HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros_log"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and gpu_name() is None:
        pytest.skip("no NVIDIA GPU")
    if item.get_closest_marker("no_gpu") and gpu_name() is not None:
        pytest.skip("it describes a machine without a GPU")


@pytest.fixture
def fresh_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MIRROR_PERCEPTION_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def pipeline():
    return Pipeline()


@pytest.fixture(scope="session")
def wall_model(tmp_path_factory):
    """It takes no time, and is 80% sure of the mirror of `support.walls` in every picture."""
    maps = {"mirror": np.float32(0.8 * mask_of()), "materials": np.full((4, 4), 43, np.int32)}
    return constant_model(tmp_path_factory.mktemp("models") / "wall", "wall", ["wood"], **maps)


@pytest.fixture(scope="session")
def real_data():
    if not SHARED.is_dir():
        pytest.skip(f"no real data in {SHARED}")
    return SHARED


def _released_model(commit, folder):
    command = ["git", "archive", f"{commit}:mirror_perception/data/compact"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("it needs a clone with the project's history")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


@pytest.fixture(scope="session")
def heads_of_0_3(tmp_path_factory):
    """The heads-only model folder, with its checkpoint, that release 0.3.0 shipped."""
    return _released_model("db0a8af", tmp_path_factory.mktemp("heads"))


@pytest.fixture(scope="session")
def compact_of_0_6(tmp_path_factory):
    return _released_model("6350f25", tmp_path_factory.mktemp("compact"))
