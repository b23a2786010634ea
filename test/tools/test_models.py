import msgspec
import numpy as np
import pytest

from mirror_perception.inference.models.manifest import describe_graph
from mirror_perception.tools.main import main
from support.models import constant_model, edit_manifest

pytestmark = pytest.mark.no_gpu


def test_the_list_gives_checks_and_terms(capsys):
    assert main(["models"]) == 0
    text = capsys.readouterr().out
    assert "Check of int8: passed" in text
    assert "non-commercial" in text


def test_prepare_readies_every_model(pipeline, capsys):
    assert main(["models", "prepare"]) == 0
    assert capsys.readouterr().out == "compact: ready on onnxruntime int8\n"


def test_doctor_proves_what_works_and_names_what_is_missing(pipeline, capsys):
    assert main(["doctor", "--only", "models"]) == 0
    text = capsys.readouterr().out
    assert "onnxruntime int8: ok" in text
    assert "torch fp32 (CPU): ok" in text
    assert "tensorrt: not usable: there is no NVIDIA GPU" in text
    assert "mirrornet\n  not installed" in text


def test_doctor_fails_a_backend_that_gives_other_results(tmp_path, capsys):
    good = constant_model(tmp_path / "good", "m", mirror=np.float32([[0.9]]))
    bad = constant_model(tmp_path / "bad", "m", mirror=np.float32([[0.1]]))
    (bad / "fp32.onnx").rename(good / "int8.onnx")
    graphs = {p: msgspec.to_builtins(describe_graph(good / f"{p}.onnx")) for p in ("fp32", "int8")}
    edit_manifest(good, graphs=graphs, cpu_precision="int8")
    assert main(["doctor", str(good), "--only", "models"]) == 1
    assert "onnxruntime int8: FAILED" in capsys.readouterr().out
