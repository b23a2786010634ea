"""A thread for slow work that only ever takes the newest job."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

_Job = TypeVar("_Job")
_Answer = TypeVar("_Answer")

_NICENESS = 5
_LONGEST_JOB = 10.0
"""Seconds that closing waits. A backend that hangs must not keep the process alive."""


@dataclass(frozen=True, eq=False)
class Done(Generic[_Job, _Answer]):
    job: _Job
    answer: _Answer | Exception
    seconds: float


class Worker(Generic[_Job, _Answer]):
    def __init__(
        self, work: Callable[[_Job], _Answer], on_done: Callable[[], None], rest: float = 0.0
    ) -> None:
        """After a job it rests for `rest` times as long as the job took."""
        self._work, self._on_done, self._rest = work, on_done, rest
        self._changed, self._stopped = threading.Condition(), threading.Event()
        self._next: _Job | None = None
        self._done: list[Done[_Job, _Answer]] = []
        self.busy_since: float | None = None
        """On the monotonic clock."""
        self._thread = threading.Thread(target=self._run, name="network", daemon=True)
        self._thread.start()

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return self.busy_since is None and self._next is None

    def submit(self, job: _Job) -> _Job | None:
        """It replaces a job that has not been begun, and returns that."""
        with self._changed:
            replaced, self._next = self._next, job
            self._changed.notify()
        return replaced

    def collect(self) -> list[Done[_Job, _Answer]]:
        with self._changed:
            done, self._done = self._done, []
        return done

    def close(self) -> None:
        with self._changed:
            self._stopped.set()
            self._changed.notify()
        self._thread.join(_LONGEST_JOB)

    def _run(self) -> None:
        # On Linux this is for one thread. Where cores are short, correcting depth comes first.
        os.nice(_NICENESS)
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._next is not None or self._stopped.is_set())
                if self._next is None or self._stopped.is_set():
                    return
                job, self._next = self._next, None
                start = self.busy_since = time.monotonic()
            answer: _Answer | Exception
            try:
                answer = self._work(job)
            # Whatever one job does, the next must still be done.
            except Exception as error:
                answer = error
            with self._changed:
                self._done.append(Done(job, answer, seconds := time.monotonic() - start))
                self.busy_since = None
            self._on_done()
            self._stopped.wait(self._rest * seconds)
