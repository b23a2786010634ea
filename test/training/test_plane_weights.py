import shutil

import msgspec
import numpy as np

from mirror_perception.fitting.ranking import AGAINST, Weights, shipped_weights
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import read_depth, write_image
from support.gallery import Gallery, at, write_folder
from support.models import training


def test_flat_things_are_cut_out_and_the_weights_are_fitted_on_them(tmp_path, capsys):
    rng, rooms, flat = np.random.default_rng(0), tmp_path / "rooms", tmp_path / "flat"
    gallery = Gallery(boxes=(((3.5, -0.8, 0), (4, 0.2, 0.6)),))
    shots = [gallery.shot(at(*rng.uniform((0.5, -0.5, -10), (1.5, 0.5, 10)))) for _ in range(8)]
    write_folder(rooms, shots)
    for number, shot in enumerate(shots):
        write_image(rooms / "depth" / f"{number}.png", np.uint16(1000 * shot.true))
        write_image(rooms / "objects" / f"{number}.png", np.uint8(np.where(shot.mask, 11, 1)))
    assert training("cut", rooms, "--out", flat) == 0
    assert "8 surfaces" in capsys.readouterr().out
    depth, truth = (
        FrameFolder(flat).read("0-0_exact").depth.raw,
        read_depth(flat / "truth/0-0_exact.png"),
    )
    assert np.array_equal(truth > 0, shots[0].mask)
    assert ((depth == 0) | (depth > truth + 200))[truth > 0].all()

    assert training("fit", flat, "--out", tmp_path / "weights.json") == 0
    assert float(capsys.readouterr().out.split()[1].rstrip("%")) > 95
    weights = msgspec.json.decode((tmp_path / "weights.json").read_bytes(), type=Weights)
    assert (weights.cues.keys(), weights.confidence.keys()) == (
        shipped_weights().cues.keys(),
        shipped_weights().confidence.keys(),
    )
    assert all(w <= 0 if name in AGAINST else w >= 0 for name, w in weights.cues.items())
    assert max(weights.cues.values()) > 0.5

    shutil.rmtree(flat / "truth")
    assert training("fit", flat, "--out", tmp_path / "weights.json") == 1
    assert "needs depth/, mask/ and truth/" in capsys.readouterr().err
