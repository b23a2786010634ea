import numpy as np
import pytest

from mirror_perception.detection.calibration import without_doubtful
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.network import Network
from mirror_training.datasets.inventory import fingerprint
from mirror_training.datasets.labelled import open_source
from mirror_training.export.calibration import Trial, calibrate, fit
from support.data import DOORWAY, MIRROR, demo_frame, small_clip


def trial(peak, is_mirror, has_depth=False, has_missed_mirror=True):
    probability = np.zeros((10, 10), np.float32)
    probability[2:7, 2:7] = peak
    label = (probability > 0) & is_mirror
    label[9, 9] = has_missed_mirror
    return Trial(probability, label, has_depth)


def chance(calibration, peak, has_depth=False):
    """The highest threshold at which the detection is kept."""
    found = trial(peak, True).probability
    thresholds = np.arange(0.01, 1, 0.01)
    return max(t for t in thresholds if without_doubtful(found, calibration, t, has_depth).any())


def test_the_threshold_becomes_the_share_of_such_detections_that_are_mirrors():
    right = {(0.7, False): 20, (0.99, False): 95, (0.7, True): 5, (0.99, True): 80}
    trials = [trial(p, n < count, depth) for (p, depth), count in right.items() for n in range(100)]
    calibration = fit(trials)
    for (peak, has_depth), count in right.items():
        assert chance(calibration, peak, has_depth) == pytest.approx(count / 100, abs=0.04)


def test_a_false_detection_counts_twice_in_a_frame_without_a_mirror():
    trials = [trial(0.8, n < 100, has_missed_mirror=False) for n in range(200)]
    assert chance(fit(trials), 0.8) == pytest.approx(1 / 3, abs=0.02)


def test_one_frame_leaves_the_model_as_it_is():
    assert chance(fit([trial(0.705, True)]), 0.705) == pytest.approx(0.7)


def test_frames_that_were_trained_on_do_not_count(wall_model, tmp_path, caplog):
    network, source = Network(Model(wall_model), "onnxruntime"), open_source(small_clip(tmp_path))
    doorway, mirror = (fingerprint(demo_frame(name).color) for name in (DOORWAY, MIRROR))

    def find(frame):
        return network.infer(frame, ["mirror"])["mirror"]

    assert calibrate(find, [source], [doorway]).finding.startswith("on 1 frames")
    assert calibrate(find, [source], [mirror]) is None
    assert "not calibrated" in caplog.text


def test_frames_without_a_false_detection_do_not_make_every_detection_a_mirror():
    label = np.zeros((20, 20), bool)
    label[5:15, 5:15] = True
    calibration = fit(50 * [Trial(np.float32(0.6 * label), label, True)])
    assert (calibration.bias, calibration.peak, calibration.mean) == (0, 0, 1)
