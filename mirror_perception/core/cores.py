"""How the process shares the CPU's cores out."""

import os
import sys

import cv2
from threadpoolctl import threadpool_limits

_MOST_THREADS = 4
"""More gains little on these networks, and the rest of the robot needs cores too."""
_spare = 0


def network_threads() -> int:
    """For a network that is loaded now."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(max(cores - _spare, 1), _MOST_THREADS)


def share_cores(*, spare: int) -> None:
    """For a whole program, whose networks then leave `spare` cores free. Our arrays are too small
    for the pools of BLAS and OpenCV, whose threads would only spin while they wait."""
    global _spare
    _spare = spare
    threadpool_limits(1, "blas")
    cv2.setNumThreads(0)
