"""Resuming, and training in several processes."""

import os
import socket
import subprocess
import sys
import time

import pytest
import torch

from mirror_training.checkpoint import Checkpoint
from mirror_training.training.batches import passes
from mirror_training.training.plan import make_plan
from support.datasets import curve, dms_layout
from support.models import training

PROGRAM = (sys.executable, "-m", "mirror_training")


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    """DMS-46 has dropout, batch norm, momentum and the most augmentation."""
    data = dms_layout(tmp_path_factory.mktemp("data"))
    small = ["--backbone", "resnet18", "--size", "64", "--batch-size", "4", "--steps", "20"]
    return ["train", "dms46", data, *small, "--save-every", "4"]


def test_a_killed_run_resumes_to_the_same_weights(words, tmp_path, capsys):
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    subprocess.run([*PROGRAM, *words, "--out", whole], check=True)
    with subprocess.Popen([*PROGRAM, *words, "--out", killed]) as process:
        while not (killed / "checkpoint.pt").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert Checkpoint.load(killed).training["step"] < 20
    assert training(*words, "--seed", 1, "--out", killed, "--resume") == 1
    assert "seed was 0, not 1" in capsys.readouterr().err

    subprocess.run([*PROGRAM, *words, "--out", killed, "--resume", "--workers", "1"], check=True)
    found, expected = (Checkpoint.load(run).weights for run in (killed, whole))
    torch.testing.assert_close(found, expected, atol=0, rtol=0)


@pytest.mark.slow
def test_two_processes_train_together(words, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", str(port), *PROGRAM[1:]]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    command = [*torchrun, *words, "--rate", "0.01", "--out", tmp_path]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Training with 2 process(es)") == 1
    first, last = curve(tmp_path, "loss/total")
    assert last < first


def test_processes_and_passes_share_out_each_batch():
    plan = make_plan("dms46", batch_size=8, accumulate=2)
    shares = [list(passes(plan, range(1, 2), rank, processes=2)) for rank in (0, 1)]
    assert shares == [[[8, 9], [12, 13]], [[10, 11], [14, 15]]]
