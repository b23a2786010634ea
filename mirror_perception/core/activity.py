"""The slow steps that this process is in the middle of, for diagnostics on another thread."""

from collections.abc import Iterator
from contextlib import contextmanager

from mirror_perception.core.states import Report, State

_under_way: list[Report] = []


@contextmanager
def doing(state: State, message: str) -> Iterator[None]:
    _under_way.append(report := Report(state, message))
    try:
        yield
    finally:
        _under_way.remove(report)


def current_activity() -> Report | None:
    return next(reversed(_under_way.copy()), None)
