import pytest

from mirror_perception.core.states import Report, State
from mirror_perception.ros.health import Health


@pytest.mark.parametrize(("period", "max_age"), [(0.02, 0.5), (0.4, 2.0), (9.0, 5.0)])
def test_max_age_follows_the_network(period, max_age):
    health = Health()
    for sample in (period, period, 20 * period):
        health.segmented(sample)
    assert health.max_age == pytest.approx(max_age)


def test_a_frame_that_hangs_is_a_fault():
    health = Health(max_age=1.0)
    assert health.fault(10.5, busy_since=10.0) is None
    assert "3.0 s" in health.fault(13.0, busy_since=10.0).message


def test_a_drop_is_shown_for_a_while():
    health = Health()
    health.dropped(10.0, cause := Report(State.BAD_FRAME, "the cause"))
    health.published(10.1, 0.1)
    assert (health.fault(11.0), health.fault(13.0)) == (cause, None)


def test_rate_and_latency_are_those_of_recent_frames():
    health = Health()
    for now in (0.0, 20.0, 20.25, 20.5):
        health.published(now, 0.08)
    figures = health.figures(20.6)
    assert (figures["rate (Hz)"], figures["latency (ms)"]) == ("4.0", "80")
