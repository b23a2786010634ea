"""Keeps the node's map file up to date. The disk is waited for on a thread of its own."""

import logging
import time
from collections.abc import Callable

from mirror_perception.core.errors import MirrorPerceptionError
from mirror_perception.mapping.map_file import MapFile
from mirror_perception.ros.worker import Worker

_LOOK_EVERY, _SAVE_EVERY = 0.5, 2.0
"""Seconds."""

_log = logging.getLogger(__name__)


class MapKeeper:
    def __init__(self, file: MapFile, wake: Callable[[], None]) -> None:
        self._file, self._worker = file, Worker(file.exchange, wake)
        self._is_busy, self._look_at, self._save_at = False, 0.0, 0.0
        self.fault = ""

    def poll(self) -> None:
        """Call it often, on the map's thread."""
        for done in self._worker.collect():
            self._is_busy, answer = False, done.answer
            if isinstance(answer, Exception):
                self._report(f"The map is as it was, and is not being saved: {answer}")
            else:
                self._file.take(answer)
                # A look at the file, with nothing to save, says nothing of whether saving works.
                if done.job or answer.fault or not self._file.changes():
                    self._report(answer.fault)
        if not self._is_busy and (now := time.monotonic()) >= self._look_at:
            changes = self._file.changes() if now >= self._save_at else {}
            self._save_at = now + _SAVE_EVERY if changes else self._save_at
            self._is_busy, self._look_at = True, now + _LOOK_EVERY
            self._worker.submit(changes)

    def close(self) -> None:
        self._worker.close()
        self._look_at = float("inf")
        self.poll()
        try:
            self._file.sync()
        except MirrorPerceptionError as error:
            _log.warning("The latest surfaces are not saved: %s", error)

    def _report(self, fault: str) -> None:
        if fault and fault != self.fault:
            _log.warning(fault)
        self.fault = fault
