"""Lowering `mirror_threshold` adds whole detections, and changes none."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mirror_perception.detection.calibration import without_doubtful
from mirror_perception.inference.models.manifest import Calibration

CALIBRATION = Calibration(0.4, bias=-1.0, with_depth=-0.5, peak=0.5, mean=0.8, finding="")
THRESHOLDS = st.floats(0.01, 0.99)


@given(st.integers(0, 1000), THRESHOLDS, THRESHOLDS, st.booleans())
def test_a_lower_threshold_keeps_each_region_as_it_is(seed, first, second, has_depth):
    logits = cv2.resize(np.random.default_rng(seed).normal(-3, 4, (6, 8)), (40, 30))
    probability = np.float32(1 / (1 + np.exp(-logits)))
    low, high = (
        without_doubtful(probability, CALIBRATION, threshold, has_depth) >= CALIBRATION.outline
        for threshold in sorted((first, second))
    )
    regions = cv2.connectedComponents(low.view(np.uint8))[1]
    assert np.array_equal(high, low & np.isin(regions, regions[high]))


def test_a_region_is_kept_up_to_its_own_chance():
    # With depth, -1.5 + 1.3 logit(0.9) is the logit of 0.795; without, that of 0.865.
    probability = np.float32([[0.9, 0.9, 0.1]])
    kept = [
        without_doubtful(probability, CALIBRATION, threshold, has_depth)[0, 0] > 0
        for threshold, has_depth in ((0.79, True), (0.8, True), (0.86, False), (0.87, False))
    ]
    assert kept == [True, False, True, False]


def test_an_empty_map_stays_empty():
    assert not without_doubtful(np.zeros((3, 4), np.float32), CALIBRATION, 0.5, True).any()
