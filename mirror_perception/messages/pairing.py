"""Pairs each depth image with the colour image nearest in time. Times are in seconds."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, TypeVar

_Message = TypeVar("_Message")

_QUEUE, _RECORDED_QUEUE = 16, 64
_CATCH_UP = 0.06
"""How long a depth image may have waited, and still go before a newer one."""
_PATIENCE = 0.1
"""How long colour must be silent before a nearer image is no longer expected."""
_LONGEST_LAG = 0.35
"""How much later than the other one stream may arrive. Beyond that, stamps that match say more
about a wrong clock than about the moment, and the images would show different views."""


@dataclass(frozen=True)
class Stamped(Generic[_Message]):
    message: _Message
    stamp: float
    arrival: float


class Pairer(Generic[_Message]):
    def __init__(self, tolerance: float, *, is_recorded: bool = False) -> None:
        self.tolerance, self._is_recorded = tolerance, is_recorded
        self._queue = _RECORDED_QUEUE if is_recorded else _QUEUE
        self._colors: deque[Stamped[_Message]] = deque(maxlen=self._queue)
        self._depths: deque[Stamped[_Message]] = deque()
        self.skipped = 0
        """Depth images passed over for a newer pair."""
        self.unpaired = 0
        """Depth images for which no colour came."""
        self._lags: dict[str, float] = {}

    def add_color(self, message: _Message, stamp: float, now: float) -> None:
        color = Stamped(message, stamp or now, now)
        # Time runs backward when a bag loops.
        if self._colors and color.stamp < self._colors[-1].stamp:
            self._colors.clear()
        self._colors.append(color)
        self._lags["color"] = now - color.stamp

    def add_depth(self, message: _Message, stamp: float, now: float) -> None:
        depth = Stamped(message, stamp or now, now)
        jumped = self._depths and depth.stamp < self._depths[-1].stamp
        self._discard(len(self._depths) if jumped else len(self._depths) + 1 - self._queue)
        self._depths.append(depth)
        self._lags["depth"] = now - depth.stamp

    def take(self, now: float) -> tuple[Stamped[_Message], Stamped[_Message]] | None:
        """The next colour and depth that belong together. Depth that has fallen too far behind
        the newest is forgotten."""
        for position, depth in reversed(list(enumerate(self._depths))):
            color = self._nearest(depth)
            if color is not None and self._is_final(color, depth, now):
                # One frame that came close behind another is caught up with, not lost.
                earlier = self._depths[position - 1]
                is_close = position > 0 and now - earlier.arrival < _CATCH_UP
                if is_close and (partner := self._nearest(earlier)) is not None:
                    position, color = position - 1, partner
                self._discard(position)
                return color, self._depths.popleft()
        return None

    def take_oldest(self, now: float) -> tuple[Stamped[_Message], Stamped[_Message]] | None:
        """For a recording, in which there is time for every pair."""
        for position, depth in enumerate(self._depths):
            color = self._nearest(depth)
            if color is not None and self._is_final(color, depth, now):
                self._discard(position)
                return color, self._depths.popleft()
        return None

    def clear(self) -> None:
        self._discard(len(self._depths))

    @property
    def has_pair(self) -> bool:
        return any(self._nearest(depth) for depth in self._depths)

    @property
    def offset(self) -> float | None:
        """How far colour's stamps are ahead of depth's, for images that arrive together."""
        return self._lags["depth"] - self._lags["color"] if len(self._lags) == 2 else None

    def _nearest(self, depth: Stamped[_Message]) -> Stamped[_Message] | None:
        near = [color for color in reversed(self._colors) if self._may_pair(color, depth)]
        return min(near, key=lambda color: abs(color.stamp - depth.stamp), default=None)

    def _may_pair(self, color: Stamped[_Message], depth: Stamped[_Message]) -> bool:
        if abs(color.stamp - depth.stamp) > self.tolerance:
            return False
        # A recorder that falls behind writes one stream late.
        if self._is_recorded and color.stamp == depth.stamp:
            return True
        lag = depth.arrival - color.arrival
        earlier, stream = (color, self._colors) if lag > 0 else (depth, self._depths)
        return abs(lag) <= _LONGEST_LAG + self.tolerance or not stream or earlier is stream[-1]

    def _is_final(self, color: Stamped[_Message], depth: Stamped[_Message], now: float) -> bool:
        """Whether no colour image that is still on its way could be nearer."""
        newest = self._colors[-1]
        period = min((b.stamp - a.stamp for a, b in pairwise(self._colors)), default=0.0)
        return (
            newest.stamp >= depth.stamp
            or depth.stamp - color.stamp <= period / 2
            or now - max(newest.arrival, depth.arrival) > _PATIENCE
        )

    def _discard(self, count: int) -> None:
        for _ in range(count):
            if self._nearest(self._depths.popleft()) is None:
                self.unpaired += 1
            else:
                self.skipped += 1
