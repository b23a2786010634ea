from dataclasses import replace

import numpy as np
import pytest

from mirror_perception.fitting.plane_fit import LEAST_CONFIDENCE
from support.walls import CAMERA, GLASS, mask_of, process, wall

GLASS_ON_WALL = 0.01


def millimetres(metres):
    return np.rint(np.nan_to_num(metres) * 1000).astype(np.uint16)


@pytest.mark.parametrize("lost", [0, 0.5, 1], ids=["reflection", "mix", "nothing"])
def test_a_mirror_on_a_wall_becomes_the_wall(lost):
    rng, metres = np.random.default_rng(0), wall()
    metres[GLASS] = rng.uniform(4, 5, (60, 60)) * (rng.random((60, 60)) >= lost)
    assert process(millimetres(metres), mask_of()).depth.raw == pytest.approx(2000, abs=10)


@pytest.mark.parametrize("yaw", [-0.8, 0, 0.5])
def test_plane_and_outline_are_those_of_the_wall(yaw):
    truth, mask = wall(2.0, yaw), mask_of()
    result = process(np.where(mask, 3 * truth, truth), mask)
    (mirror,) = result.mirrors
    assert mirror.plane.normal == pytest.approx((-np.sin(yaw), 0, -np.cos(yaw)), abs=1e-4)
    assert mirror.plane.distance == pytest.approx(2.0, abs=GLASS_ON_WALL)
    assert mirror.confidence > 0.95
    assert len(mirror.outline) == 4
    assert mirror.outline @ mirror.plane.normal == pytest.approx(-mirror.plane.distance)
    assert result.depth.raw == pytest.approx(truth, rel=0.005)


@pytest.mark.parametrize("missing", [0.5, 0.9])
def test_a_rim_with_holes_still_gives_the_plane(missing):
    metres, mask = wall(), mask_of()
    metres[np.random.default_rng(0).random(mask.shape) < missing] = np.nan
    metres[mask] = 4.5
    assert process(metres, mask).depth.raw[mask] == pytest.approx(2.0, abs=GLASS_ON_WALL)


def test_with_no_depth_around_it_the_reflection_goes_and_a_person_stays():
    metres, mask = np.full_like(wall(), np.nan), mask_of()
    metres[mask] = 4.5
    metres[30:40, 50:60] = np.inf
    metres[50:90, 70:80] = 1.4
    result = process(metres, mask)
    assert result.mirrors[0].plane is None
    assert np.unique(result.depth.raw[~np.isnan(result.depth.raw)]) == np.float32([1.4])


def test_one_thin_upright_edge_does_not_establish_a_plane():
    metres, mask = np.full_like(wall(), np.nan), mask_of()
    metres[30:90, 48:50] = 2.0
    assert process(metres, mask).mirrors[0].plane is None


def test_a_mask_that_is_a_little_small_leaves_no_rim_of_reflection():
    metres = wall()
    metres[GLASS] = 4.5
    result = process(metres, mask_of(np.s_[31:89, 51:109]))
    assert result.depth.raw == pytest.approx(2.0, abs=GLASS_ON_WALL)
    assert np.array_equal(result.mask, mask_of())


def test_furniture_below_the_mirror_does_not_tilt_it():
    metres, mask = wall(), mask_of()
    metres[mask], metres[90:] = 4.5, 1.5
    result = process(metres, mask)
    assert result.depth.raw[mask] == pytest.approx(2.0, abs=GLASS_ON_WALL)
    assert 0.5 < result.mirrors[0].confidence < 1


def test_a_picture_taken_for_a_mirror_is_left_as_measured():
    raw = millimetres(wall() + np.random.default_rng(0).uniform(-0.01, 0.01, (120, 160)))
    result = process(raw, mask_of())
    assert np.array_equal(result.depth.raw, raw)
    assert result.mask[GLASS].all()


def test_each_mirror_gets_its_own_plane():
    metres = np.hstack([wall(2.0)[:, :80], wall(3.0)[:, 80:]])
    mask = mask_of(np.s_[30:90, 15:60]) | mask_of(np.s_[40:80, 100:140])
    result = process(np.where(mask, np.float32(7), metres), mask)
    assert [m.id for m in result.mirrors] == [1, 2]
    assert [m.plane.distance for m in result.mirrors] == pytest.approx(
        [2.0, 3.0], abs=GLASS_ON_WALL
    )


def test_a_reflected_wall_in_a_hole_of_the_mask_is_not_taken_for_the_rim():
    metres, mask = np.full_like(wall(), np.nan), mask_of()
    metres[26:94:2, 46:114:2] = 2.0
    metres[mask] = 4.5
    mask[38:82, 58:102] = False
    assert process(metres, mask).mirrors[0].plane.distance == pytest.approx(2.0, abs=GLASS_ON_WALL)


def test_a_mask_that_is_a_little_large_is_trimmed_to_the_depth_edge():
    metres = wall()
    metres[GLASS] = 4.5
    assert np.array_equal(process(metres, mask_of(np.s_[27:93, 47:113])).mask, mask_of())


def test_the_room_behind_a_free_standing_mirror_is_not_filled():
    metres = wall(3.0)
    metres[27:93, 47:113], metres[GLASS] = 2.0, 5.0
    after = process(metres, mask_of(np.s_[30:90, 50:115])).depth.raw
    assert after[GLASS] == pytest.approx(2.0, abs=GLASS_ON_WALL)
    assert (after[:, 114:] == 3.0).all()


def test_a_screen_keeps_its_holes():
    metres = wall()
    metres[40:55, 60:80] = np.nan
    result = process(metres, mask_of())
    assert result.depth.raw.tobytes() == metres.tobytes()
    assert np.array_equal(result.mask, mask_of())


def test_a_curved_recess_taken_for_a_mirror_is_left_as_measured():
    rows, columns = np.indices((120, 160))
    metres = np.float32(2 + 0.25 * np.exp(-((rows - 60) ** 2 + (columns - 80) ** 2) / 900))
    assert np.array_equal(process(metres, mask_of()).depth.raw, metres)


def test_a_mirror_that_touches_one_behind_it_is_split_from_it():
    metres = wall(2.6)
    metres[25:95, 15:80] = 2.0
    mask = mask_of(np.s_[30:90, 20:140])
    result = process(np.where(mask, np.float32(6), metres), mask)
    assert len(result.mirrors) == 2
    assert result.depth.raw[30:90, 20:77] == pytest.approx(2.0, abs=0.02)
    assert result.depth.raw[30:90, 83:140] == pytest.approx(2.6, abs=0.02)


@pytest.mark.parametrize(("between", "count"), [(1.5, 1), (2.0, 2)], ids=["pillar", "wall"])
def test_pieces_are_joined_across_an_obstacle_but_not_across_a_wall(between, count):
    metres, mask = wall(), mask_of(np.s_[30:90, 30:130])
    metres[mask] = 4.5
    metres[:, 72:88], mask[:, 72:88] = between, False
    result = process(metres, mask)
    assert len(result.mirrors) == count
    assert result.depth.raw[mask] == pytest.approx(2.0, abs=GLASS_ON_WALL)
    assert (result.depth.raw[:, 72:88] == between).all()


def test_a_noisy_stereo_camera_still_gives_a_confident_plane():
    truth, mask = wall(3.0, 0.4), mask_of()
    noise = np.random.default_rng(0).normal(0, 0.008, truth.shape)
    result = process(np.float32(1 / (1 / np.where(mask, 2 * truth, truth) + noise)), mask)
    assert result.mirrors[0].confidence > 0.8
    assert result.depth.raw[mask] == pytest.approx(truth[mask], abs=0.08)


def test_a_doubtful_plane_is_withheld_and_the_reflection_removed():
    metres, mask = np.full_like(wall(), np.nan), mask_of(np.s_[:, 50:110])
    metres[:, 48:50], metres[mask] = 2.0, 4.5
    metres[mask] += np.random.default_rng(0).uniform(0, 2, mask.sum())
    result = process(metres, mask)
    assert result.mirrors[0].plane is None
    assert 0 < result.mirrors[0].confidence < LEAST_CONFIDENCE
    assert np.isnan(result.depth.raw[mask]).all()


def test_a_distorted_lens_gives_the_same_plane():
    camera = replace(CAMERA, distortion=(-0.25, 0.08, 0.001, 0.0, 0.0))
    rays, mask = camera.rays(*np.indices((120, 160)).reshape(2, -1)), mask_of()
    truth = np.float32(2 / (rays @ (0.6, 0, 0.8))).reshape(120, 160)
    result = process(np.where(mask, 2 * truth, truth), mask, camera=camera)
    assert result.depth.raw == pytest.approx(truth, rel=0.005)


@pytest.mark.parametrize("relief", [-0.3, 0.11], ids=["an ornament before it", "a recess"])
def test_a_picture_at_a_blank_border_stays_as_measured_though_it_is_not_flat(relief):
    metres = wall()
    metres[:54], metres[65:85, 65:90] = np.nan, 2 + relief
    assert np.array_equal(process(raw := millimetres(metres), mask_of()).depth.raw, raw)


@pytest.mark.parametrize(("blank", "relief"), [(62, 0), (45, 0.11)])
def test_a_picture_at_a_blank_border_stays_as_measured_if_little_shows_or_it_has_relief(
    blank, relief
):
    metres = wall()
    metres[:blank], metres[70:80, 70:80] = np.nan, 2 + relief
    assert np.array_equal(process(raw := millimetres(metres), mask_of()).depth.raw, raw)


def test_a_mirror_that_lies_mostly_in_a_blank_border_is_filled():
    """Its part below the border shows a reflection. One that reads as the wall is a picture."""
    metres = wall()
    metres[GLASS] = 4.5
    metres[:66] = np.nan
    assert process(millimetres(metres), mask_of()).depth.raw[GLASS] == pytest.approx(2000, abs=10)
