"""The pipeline's promises about depth, on generated inputs."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mirror_perception.core.depth import Depth
from support.walls import CAMERA, mask_of, process, wall

SPECIAL = np.array([0, 0x80000000, 0x7FC00001, 0xFFC12345, 0x7F800000, 0xFF800000], np.uint32)
"""Both zeros, two NaNs with payloads, and both infinities."""
seeds = st.integers(0, 2**32 - 1)


@st.composite
def windows(draw, margin=0):
    top = draw(st.integers(margin, 60))
    left = draw(st.integers(margin, 90))
    bottom = draw(st.integers(top + 20, CAMERA.height - margin))
    return np.s_[top:bottom, left : draw(st.integers(left + 20, CAMERA.width - margin))]


@st.composite
def any_input(draw):
    """From a clean wall to pure noise, in either encoding, under any mask."""
    rng = np.random.default_rng(draw(seeds))
    metres = wall(draw(st.floats(0.3, 8)), draw(st.floats(-0.9, 0.9)))
    mask = rng.random(metres.shape) < draw(st.sampled_from([0, 0, 0, 0.01, 0.4, 1]))
    for window in draw(st.lists(windows(), max_size=3)):
        mask[window] = True
    for window in draw(st.lists(windows(), max_size=3)):
        metres[window] *= draw(st.floats(0.2, 3))
    noisy = rng.random(metres.shape) < draw(st.sampled_from([0, 0.1, 1]))
    metres[noisy] = rng.uniform(0.01, 60, noisy.sum())
    odd = rng.random(metres.shape) < draw(st.sampled_from([0, 0.05, 0.6, 1]))
    if draw(st.booleans()):
        metres.view(np.uint32)[odd] = rng.choice(SPECIAL, odd.sum())
        return metres, mask, 0.001
    scale = draw(st.sampled_from([0.001, 0.0001, 0.1]))
    raw = np.clip(metres / scale, 0, 65535).astype(np.uint16)
    raw[odd] = rng.choice([0, 65535], odd.sum())
    return raw, mask, scale


@given(any_input())
def test_depth_outside_the_mask_is_the_inputs_bit_for_bit(case):
    raw, original = case[0], case[0].copy()
    result = process(*case)
    assert result.depth.raw.dtype == raw.dtype
    assert result.depth.raw[~result.mask].tobytes() == original[~result.mask].tobytes()
    assert raw.tobytes() == original.tobytes()


@given(any_input())
def test_no_reading_moves_away_and_too_near_is_never_filled(case):
    before, after = Depth(case[0], case[2]), process(*case).depth
    assert not (after.metres > before.metres).any()
    assert after.raw[before.too_near].tobytes() == before.raw[before.too_near].tobytes()


@given(any_input())
def test_readings_are_removed_only_if_reported_and_invented_only_on_a_plane(case):
    before, result = Depth(case[0], case[2]).metres, process(*case)
    after = result.depth.metres
    if (np.isfinite(before) & np.isnan(after)).any():
        assert any(mirror.plane is None for mirror in result.mirrors)
    if (np.isfinite(after) & (after != before)).any():
        assert any(mirror.plane is not None for mirror in result.mirrors)


@given(any_input())
def test_the_same_input_gives_the_same_output(case):
    assert process(*case).depth.raw.tobytes() == process(*case).depth.raw.tobytes()


@given(
    windows(margin=8),
    st.floats(1, 5),
    st.floats(-0.6, 0.6),
    st.floats(0.3, 0.85),
    st.sampled_from([0, 0.5, 0.9, 0.995]),
    seeds,
)
def test_a_person_under_the_mask_stays(window, distance, yaw, nearness, missing, seed):
    truth, mask = wall(distance, yaw), mask_of(window)
    metres = np.where(mask, 2.2 * truth, truth)
    metres[~mask & (np.random.default_rng(seed).random(mask.shape) < missing)] = np.nan
    middle = (window[1].start + window[1].stop) // 2
    person = np.s_[window[0].start + 8 : window[0].stop, middle - 5 : middle + 5]
    metres[person] = nearness * truth.min()
    assert np.array_equal(process(metres, mask).depth.raw[person], metres[person])


@given(windows(margin=8), st.floats(1, 5), st.integers(1, 11), seeds)
def test_too_little_rim_gives_no_plane_and_removes_the_reflection(window, distance, kept, seed):
    mask, rng = mask_of(window), np.random.default_rng(seed)
    metres = np.where(mask, np.float32(2 * distance), np.float32("nan"))
    metres.flat[rng.choice(np.flatnonzero(~mask), kept)] = distance
    result = process(metres, mask)
    assert [(mirror.plane, mirror.confidence) for mirror in result.mirrors] == [(None, 0)]
    assert np.isnan(result.depth.raw[mask]).all()
    assert np.allclose(result.mirrors[0].outline[:, 2], distance)
