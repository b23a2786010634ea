"""How processing is going: rates, drops, and whether results are fresh enough to trust."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from mirror_perception.core.errors import (
    CameraInfoError,
    DepthUnitError,
    MirrorPerceptionError,
    ModelError,
    MotionLostError,
    TooSlowError,
)
from mirror_perception.core.states import Report, State

_HISTORY = 9
_PERIODS = 5
"""A result is two periods old before the next one comes, and on a busy computer each can double."""
_RATE_WINDOW = 5.0
_FAULT_SHOWN_FOR = 2.0
"""Seconds, so that a fault on a single frame still reaches the diagnostics."""
_STATE_OF: dict[type, State] = {
    TooSlowError: State.TOO_SLOW,
    ModelError: State.MODEL_FAILURE,
    MotionLostError: State.MOTION_LOST,
    DepthUnitError: State.WRONG_UNIT,
    CameraInfoError: State.NO_CAMERA_INFO,
}

_log = logging.getLogger(__name__)


class Health:
    """Written by the processing thread and read by the executor's. Times are monotonic seconds."""

    def __init__(self, max_age: float = 0.0) -> None:
        self.fixed_max_age = max_age
        """0 follows the network's period."""
        self._lock = threading.Lock()
        self._periods: deque[float] = deque(maxlen=_HISTORY)
        self._published: deque[tuple[float, float]] = deque(maxlen=200)
        self._segmented: deque[float] = deque(maxlen=200)
        self._fault: Report | None = None
        self._fault_ends = 0.0
        self._counts = {"published": 0, "dropped": 0}

    @property
    def max_age(self) -> float:
        with self._lock:
            period = median(self._periods) if self._periods else float("inf")
        return self.fixed_max_age or min(max(0.5, _PERIODS * period), 5.0)

    def segmented(self, period: float) -> None:
        with self._lock:
            self._periods.append(period)
            self._segmented.append(time.monotonic())

    def published(self, now: float, latency: float) -> None:
        with self._lock:
            self._published.append((now, latency))
            self._counts["published"] += 1

    def dropped(self, now: float, cause: Report) -> None:
        with self._lock:
            self._fault, self._fault_ends = cause, now + _FAULT_SHOWN_FOR
            self._counts["dropped"] += 1

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Whatever one frame does, it is reported, and the next is still processed."""
        try:
            yield
        except Exception as error:
            state = _STATE_OF.get(type(error), State.BAD_FRAME)
            effect = "Dropped a frame" if state is State.BAD_FRAME else "Corrected depth withheld"
            _log.warning(
                "%s: %s", effect, error, exc_info=not isinstance(error, MirrorPerceptionError)
            )
            self.dropped(time.monotonic(), Report(state, f"{effect}: {error}"))

    def fault(self, now: float, busy_since: float | None = None) -> Report | None:
        """`busy_since` is when the network began the frame that it is working on."""
        if busy_since is not None and now - busy_since > self.max_age:
            return Report(
                State.TOO_SLOW, f"Too slow: one frame has taken {now - busy_since:.1f} s so far"
            )
        return self._fault if now < self._fault_ends else None

    def figures(self, now: float) -> dict[str, str]:
        with self._lock:
            recent = [entry for entry in self._published if now - entry[0] < _RATE_WINDOW]
            counts = {f"frames {name}": str(count) for name, count in self._counts.items()}
            period = f"{1000 * median(self._periods):.0f}" if self._periods else ""
            results = sum(now - each < _RATE_WINDOW for each in self._segmented)
        rate = (len(recent) - 1) / (recent[-1][0] - recent[0][0]) if len(recent) > 1 else 0.0
        latency = f"{1000 * median(entry[1] for entry in recent):.0f}" if recent else ""
        timing = {"rate (Hz)": f"{rate:.1f}", "latency (ms)": latency, "network (ms)": period}
        timing["network rate (Hz)"] = f"{results / _RATE_WINDOW:.1f}"
        return {**timing, "max_age (s)": f"{self.max_age:.2f}", **counts}
