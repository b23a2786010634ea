import weakref

import numpy as np
import pytest

from mirror_perception.messages.pairing import Pairer

PERIOD = 1 / 30


def pairs_of(events):
    """Feeds (stream, name, stamp, arrival) in order of arrival, taking pairs as they form."""
    pairer, pairs = Pairer(0.05), []
    for stream, name, stamp, arrival in sorted(events, key=lambda event: event[3]):
        getattr(pairer, f"add_{stream}")(name, stamp, arrival)
        if pair := pairer.take(arrival):
            pairs.append((pair[0].message, pair[1].message))
    return pairs, pairer


def stream(kind, offset=0.0, delay=0.0, numbers=range(30)):
    return [(kind, n, 100 + n * PERIOD + offset, n * PERIOD + delay) for n in numbers]


@pytest.mark.parametrize("offset", [0, 0.001, -0.001, 0.015, -0.015])
@pytest.mark.parametrize("delay", [-0.01, 0.01, 0.15])
def test_each_depth_gets_its_own_colour_whichever_arrives_first(offset, delay):
    pairs, _ = pairs_of(stream("color", offset, delay) + stream("depth"))
    assert len(pairs) >= 29
    assert all(color == depth for color, depth in pairs)


def test_a_large_offset_pairs_the_nearest():
    pairs, _ = pairs_of(stream("color", offset=0.04) + stream("depth", delay=0.01))
    assert all(color == depth - 1 for color, depth in pairs[1:])


def test_depth_at_half_the_rate():
    pairs, _ = pairs_of(stream("color", delay=0.01) + stream("depth", numbers=range(0, 30, 2)))
    assert pairs == [(n, n) for n in range(0, 30, 2)]


def test_a_lone_pair_is_given_once_no_nearer_colour_can_be_expected():
    pairer = Pairer(0.05)
    pairer.add_color("color", 1.0, 0)
    pairer.add_depth("depth", 1.04, 0)
    assert pairer.take(0.01) is None
    assert [side.message for side in pairer.take(0.2)] == ["color", "depth"]


def test_only_the_newest_pair_is_taken_and_the_rest_are_counted():
    pairer = Pairer(0.01)
    for number in range(1, 6):
        pairer.add_depth(number, number, 0)
        if number != 2:
            pairer.add_color(number, number, 0)
    assert pairer.take(1)[1].message == 5
    assert pairer.take(1) is None
    assert (pairer.skipped, pairer.unpaired) == (3, 1)


def test_two_pairs_that_come_close_together_are_both_taken():
    pairer = Pairer(0.01)
    for number, arrival in ((1, 0.0), (2, 0.03)):
        pairer.add_depth(number, number, arrival)
        pairer.add_color(number, number, arrival)
    assert [pairer.take(0.04)[1].message for _ in range(2)] == [1, 2]


@pytest.mark.parametrize("offset", [0.5, -0.5, 2.5])
def test_a_constant_offset_is_measured_and_pairs_nothing(offset):
    pairs, pairer = pairs_of(stream("color", offset=offset) + stream("depth"))
    assert pairs == []
    assert pairer.offset == pytest.approx(offset)


def test_with_a_third_of_each_stream_lost_the_rest_pair_and_the_drops_are_counted():
    rng = np.random.default_rng(0)
    colors, depths = (np.flatnonzero(rng.random(300) > 0.3) for _ in range(2))
    pairs, pairer = pairs_of(stream("color", 0, 0.01, colors) + stream("depth", numbers=depths))
    pairer.clear()
    assert all(abs(color - depth) == np.abs(colors - depth).min() <= 1 for color, depth in pairs)
    assert len(pairs) > 0.7 * len(depths)
    assert pairer.unpaired == sum(np.abs(colors - depth).min() > 1 for depth in depths)
    assert len(pairs) + pairer.unpaired + pairer.skipped == len(depths)


def test_queues_are_bounded():
    class Image:
        pass

    pairer, alive = Pairer(0.05), weakref.WeakSet()
    for number in range(1, 200):
        for add, offset in ((pairer.add_color, 0), (pairer.add_depth, 1000)):
            add(image := Image(), number + offset, number)
            alive.add(image)
    assert len(alive) == 32


def test_a_looping_bag_carries_on():
    once = stream("color") + stream("depth", delay=0.001)
    again = [(kind, n, stamp, arrival + 1) for kind, n, stamp, arrival in once]
    assert pairs_of(once + again)[0] == [(n, n) for n in range(30)] * 2


def test_zero_stamps_pair_by_arrival():
    events = stream("color", delay=1.005) + stream("depth", delay=1)
    pairs, _ = pairs_of([(kind, n, 0, arrival) for kind, n, _, arrival in events])
    assert pairs == [(n, n) for n in range(30)]
