"""From a camera's messages and TF to captures. The node and bags both come through here."""

from collections import deque

from mirror_perception.core.topics import is_rectified
from mirror_perception.messages import Message, frame_of, stamp_of
from mirror_perception.messages.cameras import Infos
from mirror_perception.messages.capture import Capture
from mirror_perception.messages.images import check_color, check_depth
from mirror_perception.messages.pairing import Pairer, Stamped
from mirror_perception.messages.transforms import add_transforms
from mirror_perception.motion.tf_poses import TfPoses

STREAMS = ("rgb", "depth")
_MOST_WAITING = 128


class Intake:
    """Times are seconds on any one clock. It is for one thread at a time."""

    def __init__(
        self,
        tolerance: float,
        world_frame: str,
        wait: float,
        *,
        is_live: bool,
        scan_frame: str = "",
    ) -> None:
        """A pair waits for its transforms for up to `wait`. A live camera does not wait for us,
        so its old pairs give way to new ones."""
        self.pairer: Pairer[Message] = Pairer(tolerance, is_recorded=not is_live)
        self.infos = {stream: Infos() for stream in STREAMS}
        self.wait, self.poses = wait, TfPoses(world_frame)
        self._pair = self.pairer.take if is_live else self.pairer.take_oldest
        self._waiting: deque[tuple[Stamped[Message], Stamped[Message]]] = deque()
        self._began: float | None = None
        self._scan_frame, self._topics = scan_frame.lstrip("/"), dict.fromkeys(STREAMS, "")

    @property
    def is_waiting(self) -> bool:
        """Whether a pair is waiting for a transform."""
        return bool(self._waiting)

    def add_image(self, stream: str, message: Message, now: float, topic: str = "") -> None:
        """A bad one raises before it is queued, where it would take a good image's partner."""
        (check_color if stream == "rgb" else check_depth)(message)
        add = self.pairer.add_color if stream == "rgb" else self.pairer.add_depth
        add(message, stamp_of(message), now)
        self._topics[stream] = topic

    def add_transforms(self, message: Message, *, is_static: bool) -> None:
        add_transforms(self.poses.buffer, message, is_static=is_static)

    def take(self, now: float) -> Capture | None:
        while not self._waiting or not self._is_due(self._waiting[0][1], now):
            if not any(self.infos.values()) or (pair := self._pair(now)) is None:
                return None
            self._waiting.append(pair)
            self._began = pair[1].arrival if self._began is None else self._began
        color, depth = self._waiting.popleft()
        frame = frame_of(depth.message)
        return Capture(
            color.message,
            depth.message,
            self.infos["rgb"],
            self.infos["depth"],
            depth.arrival,
            depth.stamp,
            self.poses.place(frame, stamp_of(depth.message)),
            (is_rectified(self._topics["rgb"]), is_rectified(self._topics["depth"])),
            bool(self._scan_frame) and self.poses.belongs_to_robot(self._scan_frame, frame),
        )

    def _is_due(self, depth: Stamped[Message], now: float) -> bool:
        if now - depth.arrival >= self.wait or len(self._waiting) > _MOST_WAITING:
            return True
        frame = frame_of(depth.message)
        # At the start, the first transform may still be on its way.
        is_settled = self.poses.is_linked(frame) or now - (self._began or 0) >= self.wait
        return is_settled and self.poses.is_ready(frame, stamp_of(depth.message))
