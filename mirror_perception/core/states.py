"""What the node can be doing. Diagnostics give the value as `state`, for programs to act on."""

from dataclasses import dataclass
from enum import Enum


class State(Enum):
    RUNNING = "running"
    IDLE = "idle"

    PREPARING = "preparing"
    DOWNLOADING = "downloading"
    BUILDING_ENGINE = "building an engine"
    CPU_FALLBACK = "cpu fallback"
    NO_FLOOR = "no floor"
    BLIND = "blind"
    NOT_LOCALISED = "not localised"
    MAP_FILE = "map file"
    LIDAR = "lidar"
    MATERIAL_FAILURE = "material failure"

    NO_INPUT = "no input"
    NO_CAMERA_INFO = "no camera info"
    NO_PAIRS = "no pairs"
    BAD_FRAME = "bad frame"
    WRONG_UNIT = "wrong depth unit"
    NO_DEPTH = "no depth"
    FROZEN_DEPTH = "frozen depth"
    MOTION_LOST = "motion lost"
    TOO_SLOW = "too slow"
    MODEL_FAILURE = "model failure"


@dataclass(frozen=True)
class Report:
    state: State
    message: str
