"""Engines are built by the real builder, which with tensorrt-rtx needs no GPU."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from filelock import FileLock

from mirror_perception.core.activity import current_activity
from mirror_perception.core.errors import ModelError
from mirror_perception.core.states import State
from mirror_perception.inference.backends import engines, hardware, tensor_rt
from mirror_perception.inference.models.model import Model
from support.models import constant_model, engine_of


@pytest.fixture
def graph(tmp_path, fresh_home, caplog):
    caplog.set_level(logging.INFO)
    return Model(constant_model(tmp_path / "model", "tiny", mirror=np.float32([[0.5]]))).graph(
        "fp32"
    )


def builds(caplog):
    return caplog.text.count("Building")


def test_an_fp16_engine_of_compact_builds(pipeline):
    assert 35e6 < engine_of("compact").stat().st_size < 70e6


def test_diagnostics_can_tell_that_an_engine_is_being_built(graph):
    engines.engine_path(graph).parent.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool, FileLock(engines.engine_path(graph).parent / ".lock"):
        building = pool.submit(engines.build_engine, graph)
        while current_activity() is None and not building.done():
            time.sleep(0.01)
        assert current_activity().state is State.BUILDING_ENGINE
    assert building.result()
    assert current_activity() is None


def test_an_engine_is_built_once(graph, caplog):
    first = engines.build_engine(graph, unless_cached=True)
    assert engines.build_engine(graph, unless_cached=True) == first
    assert builds(caplog) == 1


@pytest.mark.parametrize("kept", [0, 100])
def test_a_truncated_engine_is_built_again(graph, caplog, kept):
    engines.engine_path(graph).write_bytes(engines.build_engine(graph)[:kept])
    assert len(engines.build_engine(graph, unless_cached=True)) > kept
    assert builds(caplog) == 2


def test_another_graph_gpu_or_version_has_another_engine(graph, monkeypatch):
    paths = {engines.engine_path(graph), engines.engine_path(replace(graph, sha256="0" * 64))}
    monkeypatch.setattr(hardware, "gpu_name", lambda: "Orin (sm 8.7)")
    paths.add(engines.engine_path(graph))
    monkeypatch.setattr(engines, "tensorrt_version", lambda: "tensorrt 10.3.0")
    paths.add(engines.engine_path(graph))
    assert len(paths) == 4
    assert engines.engine_path(graph).name.endswith("-Orin-sm-8.7-tensorrt-10.3.0.engine")


@pytest.mark.no_gpu
def test_an_engine_that_will_not_load_is_built_again_once(graph, caplog):
    engines.build_engine(graph)
    with pytest.raises(ModelError, match="TensorRT cannot"):
        tensor_rt.TensorRtRunner(graph)
    assert "building it again" in caplog.text
    assert builds(caplog) == 2
