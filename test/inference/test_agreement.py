import numpy as np
import pytest

from mirror_perception.inference.agreement import Agreement


def difference(name, reference, other):
    agreement = Agreement()
    agreement.add({name: reference}, {name: other})
    return agreement.difference


def test_losing_a_small_mirror_is_a_large_difference():
    mirror = np.zeros((100, 100))
    mirror[:10, :10] = 1
    assert difference("mirror", mirror, 0 * mirror) == pytest.approx(100 / 150)


def test_noise_on_an_empty_map_is_a_small_one():
    assert difference("mirror", np.full((9, 9), 1e-6), np.full((9, 9), 2e-6)) < 1e-3


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.filterwarnings("ignore:invalid value")
def test_an_overflow_never_passes(value):
    assert difference("mirror", np.ones((2, 2)), np.full((2, 2), value)) == 1


def test_labels_differ_by_their_share():
    assert difference("materials", np.uint8([[1, 2, 3, 4]]), np.uint8([[1, 2, 3, 9]])) == 0.25
