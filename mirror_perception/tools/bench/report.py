"""Runs the measurements, and prints them as tables."""

import platform
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from mirror_perception import __version__
from mirror_perception.core.errors import MirrorPerceptionError, ModelError
from mirror_perception.core.settings import Settings
from mirror_perception.inference.agreement import Agreement
from mirror_perception.inference.backends import hardware
from mirror_perception.inference.models.home import home
from mirror_perception.inference.models.manifest import read_manifest
from mirror_perception.inference.models.store import (
    PAPER_MODELS,
    find_model,
    installed_models,
)
from mirror_perception.pipeline import Pipeline
from mirror_perception.ros import require_ros
from mirror_perception.tools.bench.bags import time_commands
from mirror_perception.tools.bench.camera import DRIVING, STANDING, Still, Video, stills
from mirror_perception.tools.bench.large_map import COUNTS, time_maps
from mirror_perception.tools.bench.stages import STAGES, Timing, time_pipeline

PARTS = ("models", "scaling", "map", "node", "lidar", "bags")
"""Those that run by default."""
_SIZE, _WIDE, _TENFOLD = (640, 480), (1280, 720), (2024, 1518)
_LONGEST_RELAY = 10.0
_COLUMNS = (*STAGES, "Hz", "p50", "p95", "peak MB", "speed-up", "networks", "off fp32")


def bench(parts: Sequence[str], settings: Settings, seconds: float, frames: Path | None) -> None:
    print(f"{platform.machine()}, {hardware.gpu_name() or 'no GPU'}. Times are milliseconds.")
    if "models" in parts:
        _models(settings)
    if "scaling" in parts:
        _scaling(settings)
    if "map" in parts:
        _map(settings)
    if {"node", "lidar", "bags", "memory"}.isdisjoint(parts):
        return
    large, small = stills(Pipeline(settings), frames)
    sizes = f"mirrors over {large.share:.0%} and {small.share:.0%} of the image"
    print(f"\n{f'Frames of {frames}' if frames else 'Rendered frames'}, with {sizes}.")
    if "bags" in parts:
        times = time_commands(settings, Video.of(large, _SIZE, DRIVING), seconds)
        _heading(f"A bag of {seconds:g} s at 30 Hz, with TF", ["seconds", "/ length", "/ copy"])
        for name, taken in times.items():
            _row(name, [f"{taken:.1f}", f"{taken / seconds:.2f}", f"{taken / times['copy']:.1f}"])
    if set(parts) & {"node", "lidar", "memory"}:
        _node(parts, settings, seconds, large, small)


def _models(settings: Settings) -> None:
    pairs, reference = {}, None
    for name in installed_models():
        if "mirror" in (outputs := read_manifest(find_model(name)).outputs):
            pairs[name] = name, name if "materials" in outputs else "none"
    if missing := [
        module for module in ("torch", "onnxscript", "pydensecrf") if not find_spec(module)
    ]:
        print(f"No reference: it needs {', '.join(missing)}; make setup EXTRAS='training crf'")
    else:
        pairs["mirrornet + dms46"], reference = _reference()

    _heading(f"One {_SIZE[0]}x{_SIZE[1]} frame", _COLUMNS)
    for title, (mirrors, materials) in pairs.items():
        chosen, first = replace(settings, mirror_model=mirrors, material_model=materials), None
        for backend, precision in _backends(settings):
            try:
                timing = time_pipeline(replace(chosen, backend=backend, precision=precision), _SIZE)
            except ModelError as error:
                print(f"{title}, {backend} {precision}: {error}")
                continue
            (agreement := Agreement()).add((first := first or timing).outputs, timing.outputs)
            ours = np.median(timing.totals), timing.stages["detect"]
            speeds = [f"{r:.1f}" for r in np.divide(reference, ours)] if reference else ["-", "-"]
            _row(
                f"{title}, {timing.backend}",
                [*_cells(timing), *speeds, f"{agreement.difference:.1%}"],
            )


def _reference() -> tuple[tuple[str, str], list[float]]:
    """The paper's two models, and the seconds that they take eagerly, with the CRF and without."""
    folders = {name: home() / "bench" / __version__ / name for name in PAPER_MODELS.values()}
    folders |= {name: find_model(name) for name in folders if name in installed_models()}
    # The runtime never imports the networks' code, so the companion package times them.
    command = [sys.executable, "-m", "mirror_training.reference", *map(str, folders.values())]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise MirrorPerceptionError("the reference could not be timed; its message is above")
    *lines, total = done.stdout.splitlines()
    print("", *lines, sep="\n")
    mirrors, materials = map(str, folders.values())
    return (mirrors, materials), [float(seconds) for seconds in total.split()]


def _backends(settings: Settings) -> Iterator[tuple[str, str]]:
    """fp32 on the CPU comes first: the others are compared with it."""
    yield "onnxruntime", "fp32"
    for backend in ("onnxruntime", *hardware.GPU_BACKENDS):
        on_cpu = backend == "onnxruntime"
        usable = on_cpu or not (hardware.missing_library(backend) or hardware.gpu_obstacle(backend))
        if backend == settings.backend or (usable and settings.backend == "auto"):
            best = "int8" if on_cpu else "auto"
            yield backend, best if settings.precision == "auto" else settings.precision


def _scaling(settings: Settings) -> None:
    _heading("By size", _COLUMNS[:-3])
    small, large = (time_pipeline(settings, size) for size in (_SIZE, _TENFOLD))
    for size, timing in ((_SIZE, small), (_TENFOLD, large)):
        _row(f"{size[0]}x{size[1]}, {timing.backend}", _cells(timing))
    growth = [large.stages[stage] / small.stages[stage] for stage in STAGES]
    memory = large.peak_bytes / small.peak_bytes
    _row("ratio, for 10 times the pixels", [*(f"{g:.1f}" for g in growth), *"---", f"{memory:.1f}"])


def _map(settings: Settings) -> None:
    _heading("Correcting from a map of", [*map(str, COUNTS), "ratio"])
    for size in (_SIZE, _WIDE):
        few, many = time_maps(settings, size)
        _row(
            f"{size[0]}x{size[1]}", [f"{1000 * few:.2f}", f"{1000 * many:.2f}", f"{many / few:.2f}"]
        )


def _node(
    parts: Sequence[str], settings: Settings, seconds: float, large: Still, small: Still
) -> None:
    try:
        require_ros()
    except MirrorPerceptionError as error:
        print(f"\nNo node: {error}")
        return
    from mirror_perception.tools.bench.node import Case, measure_node

    columns = (
        "answered",
        "solid",
        "p50",
        "p95",
        "p95/relay",
        "cores",
        "network/s",
        "peak MB",
        "first s",
    )
    _heading(f"Over DDS, 30 Hz for {seconds:g} s", columns)
    for size in (_SIZE, _WIDE)[: 1 + ("node" in parts)]:
        driving = Case(Video.of(large, size, DRIVING))
        cases = {"TF": driving} if "node" in parts else {}
        if "node" in parts and size == _SIZE:
            cases["TF, small mirror"] = Case(Video.of(small, size, DRIVING))
            cases["TF, standing"] = Case(Video.of(large, size, STANDING))
            cases["no TF"] = replace(driving, has_tf=False)
        if "lidar" in parts and size == _SIZE:
            cases["TF and a lidar"] = replace(driving, has_lidar=True)
        if {"node", "memory"} & set(parts) and size == _SIZE:
            cases["TF, a new room each 2 s"] = replace(driving, explores=True)
        relay = measure_node(None, driving, min(seconds, _LONGEST_RELAY))
        for name, case in {"relay": None, **cases}.items():
            run = measure_node(settings, case, seconds) if case else relay
            times = (*1000 * run.latency, run.latency[1] / relay.latency[1])
            cells = [f"{run.answered:.1%}", f"{run.solid:.1%}", *(f"{each:.1f}" for each in times)]
            cells += [f"{run.cores:.2f}", run.values.get("network rate (Hz)", "-")]
            cells += [f"{run.memory / 1e6:.0f}", f"{run.first:.1f}" if case else "-"]
            _row(f"{size[0]}x{size[1]}, {name}", cells)
            if case and case.has_lidar:
                took = "{:.1f} at p50 and {:.1f} at p95".format(*1000 * run.lidar_latency)
                print(
                    f"  A 40 Hz scan takes {run.values['lidar (ms)']} to correct; over DDS, {took}"
                )
            if case and case.explores:
                print(f"  The map has {run.values['surfaces']} surfaces")


def _cells(timing: Timing) -> list[str]:
    p50, p95 = 1000 * np.percentile(timing.totals, (50, 95))
    stages = (f"{1000 * timing.stages[stage]:.1f}" for stage in STAGES)
    return [
        *stages,
        f"{1000 / p50:.1f}",
        f"{p50:.0f}",
        f"{p95:.0f}",
        f"{timing.peak_bytes / 1e6:.0f}",
    ]


def _row(title: str, cells: Sequence[str]) -> None:
    print(f"{title:<38}", *(f"{cell:>9}" for cell in cells), flush=True)


def _heading(title: str, columns: Sequence[str]) -> None:
    print()
    _row(title, columns)
