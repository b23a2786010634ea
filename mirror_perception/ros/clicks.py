"""Two clicks with RViz's Publish Point declare a surface."""

import logging
import time
from collections import deque
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.node import Node

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.mirror import Kind
from mirror_perception.core.pose import transformed
from mirror_perception.mapping.entries import Entry, upright_outline
from mirror_perception.messages import frame_of

_PATIENCE = 30.0
"""Seconds after which a lone click is forgotten."""
_LENGTHS, _HEIGHTS = (0.1, 50.0), (0.0, 2.5)

_log = logging.getLogger(__name__)


class Clicks:
    def __init__(self, node: Node, to_map: Callable[[str], Array | None], kind: str) -> None:
        """`to_map` gives the 4x4 from a frame to the map's, if TF has it."""
        self.kind = kind
        self.declared: deque[Entry] = deque()
        """For the map's thread to take."""
        self._to_map = to_map
        self._first: tuple[Array, float] | None = None
        node.create_subscription(PointStamped, "/clicked_point", self._on_click, 10)

    def _on_click(self, click: PointStamped) -> None:
        first, self._first = self._first, None
        if self.kind == "none":
            return
        try:
            point, now = self._on_floor_plan(click), time.monotonic()
            if first is None or now - first[1] > _PATIENCE:
                self._first = point, now
                _log.info("Click the other end within %.0f s to declare %s", _PATIENCE, self.kind)
            else:
                self._declare(first[0], point)
        except InputError as error:
            _log.warning("Nothing was declared: %s", error)

    def _on_floor_plan(self, click: PointStamped) -> Array:
        point = np.array([click.point.x, click.point.y, click.point.z])
        if (matrix := self._to_map(frame_of(click))) is None:
            raise InputError(f"TF does not lead from {frame_of(click)!r} to the map's frame")
        if not np.abs(point).max() < 1e7:
            raise InputError("the point is not a number of metres")
        return transformed(point, matrix)[:2].round(3) + 0.0

    def _declare(self, start: Array, end: Array) -> None:
        if not _LENGTHS[0] <= (length := np.linalg.norm(end - start)) <= _LENGTHS[1]:
            limits = "{:g} to {:g}".format(*_LENGTHS)
            raise InputError(f"the clicks are {length:.2f} m apart, and must be {limits} m")
        outline = upright_outline(start.tolist(), end.tolist(), _HEIGHTS)
        self.declared.append(Entry(Kind(self.kind), outline, "clicked in RViz"))
        _log.info("Declared %.2f m of %s", length, self.kind)
