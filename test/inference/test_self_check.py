"""What keeps a first run on a GPU from going wrong in silence. The CPU stands in for it."""

import os
import subprocess
import sys

import msgspec
import numpy as np
import pytest

from mirror_perception.core.errors import ModelError
from mirror_perception.inference.backends import hardware, isolation
from mirror_perception.inference.models.manifest import describe_graph
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.network import Network, load_network
from mirror_perception.tools.main import main
from support.models import constant_model, edit_manifest


@pytest.fixture
def wrong_in_fp16(tmp_path):
    good = constant_model(tmp_path / "good", "m", mirror=np.float32([[0.9]]))
    bad = constant_model(tmp_path / "bad", "m", mirror=np.float32([[0.1]]))
    (bad / "fp32.onnx").rename(good / "fp16.onnx")
    graphs = {p: msgspec.to_builtins(describe_graph(good / f"{p}.onnx")) for p in ("fp32", "fp16")}
    edit_manifest(good, graphs=graphs, cpu_precision="fp16", gpu_precision="fp16")
    return Model(good)


@pytest.fixture
def aborting(tmp_path, monkeypatch):
    """A machine with half its cores off, on which any other process dies of ONNX Runtime."""
    (tmp_path / "onnxruntime.py").write_text("import os; os.abort()")
    for name, cores in (("online", "0-3"), ("present", "0-7")):
        (tmp_path / name).write_text(cores)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(isolation, "_CPUS", tmp_path)
    isolation.onnx_runtime_obstacle.cache_clear()
    yield
    isolation.onnx_runtime_obstacle.cache_clear()


def python(code, **variables):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | variables
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_precision_that_gives_other_results_gives_way_to_fp32(wrong_in_fp16, caplog):
    assert Network(wrong_in_fp16, "torch").precision == "fp32"
    assert "gives wrong results" in caplog.text


def test_one_that_was_named_is_refused(wrong_in_fp16):
    with pytest.raises(ModelError, match="fp16 gives wrong results: they differ by 8"):
        Network(wrong_in_fp16, "torch", "fp16")


def test_the_shipped_model_is_checked_without_onnx_runtime():
    code = (
        "import sys; from mirror_perception import Pipeline, Settings; "
        "Pipeline(Settings(backend='torch')); print('onnxruntime' in sys.modules)"
    )
    assert python(code) == "False"


@pytest.mark.no_gpu
def test_an_abort_of_onnx_runtime_is_named_and_doctor_goes_on(wall_model, aborting, capsys):
    with pytest.raises(ModelError, match=r"killed by SIGABRT.*cores are off.*nvpmodel"):
        load_network(Model(wall_model), "auto", "auto")
    assert main(["doctor", "compact", "--only", "models"]) == 0
    text = capsys.readouterr().out
    assert "onnxruntime: not usable: ONNX Runtime was killed" in text
    assert "torch fp32 (CPU): ok" in text


@pytest.mark.parametrize(
    ("version", "is_old"), [("8.6.2", True), ("10.1.0", True), ("10.13.2.6", False)]
)
def test_an_old_tensorrt_is_named_by_its_version(tmp_path, monkeypatch, version, is_old):
    (tmp_path / "tensorrt.py").write_text(f"__version__ = {version!r}")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "tensorrt", raising=False)
    fault = hardware.missing_library("tensorrt")
    del sys.modules["tensorrt"]
    assert fault.startswith(f"TensorRT {version} is too old") if is_old else not fault


def test_polygraphy_finds_the_cuda_runtime_of_a_wheel(tmp_path):
    (folder := tmp_path / "nvidia" / "cu13" / "lib").mkdir(parents=True)
    (folder / "libcudart.so.13").touch()
    code = (
        "from mirror_perception.inference.backends.engines import polygraphy; polygraphy(); "
        "from polygraphy.cuda.cuda import _find_cuda_lib_dirs as folders; print(*folders())"
    )
    assert str(folder) in python(code, PYTHONPATH=str(tmp_path)).split()
