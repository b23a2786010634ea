"""A bag's messages, file by file, as far as they can be read."""

import logging
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from mirror_perception.core.compression import zstd
from mirror_perception.core.errors import InputError
from mirror_perception.core.files import scratch_folder
from mirror_perception.core.topics import Topics
from mirror_perception.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, LASER_SCAN, Message
from mirror_perception.messages.finding import find_cameras, find_topics, is_output
from mirror_perception.recordings.bags import storage_files
from mirror_perception.recordings.bags.chunks import Stored, chunk_messages
from mirror_perception.recordings.bags.cut_mcap import CutMcap
from mirror_perception.recordings.bags.cut_sqlite import CutSqlite
from mirror_perception.recordings.bags.types import deserialize

_ZSTD = b"\x28\xb5\x2f\xfd"
"""How a compressed message begins. A plain one begins with a zero."""

_log = logging.getLogger(__name__)


class _NoRoomError(InputError):
    """The fault is this machine's, and the bag may be whole."""


class Record(NamedTuple):
    topic: str
    kind: str
    time: int
    """Nanoseconds, when it was recorded."""
    data: bytes

    def message(self) -> Message:
        return deserialize(self.kind, self.data)


@contextmanager
def open_bag(path: Path, scratch: Path | None = None) -> Iterator["Bag"]:
    """A compressed one is unpacked in `scratch`, by default the temporary folder."""
    with ExitStack() as stack:
        yield Bag(path, stack, scratch)


class Bag:
    """Its files are opened singly: a recorder that was killed leaves no metadata.yaml."""

    def __init__(self, path: Path, stack: ExitStack, scratch: Path | None) -> None:
        self.path, self._stack, self._scratch = path, stack, scratch
        self.damaged: set[Path] = set()
        """The files of which something is lost, as far as they have been read."""
        self.listed_count = 0
        """Of the messages, as metadata.yaml gives it."""
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if not (files := storage_files(path)):
            is_ros_1 = path.suffix.lower() == ".bag"
            hint = "; `rosbags-convert` converts ROS 1 bags" if is_ros_1 else ""
            raise InputError(f"{path} is no ROS 2 bag: it has no .mcap or .db3 file{hint}")
        self.is_mcap = ".mcap" in files[0].name.lower()
        self._readers: dict[Path, Any] = {}
        for file in files:
            try:
                self._readers[file] = self._open(file)
            except _NoRoomError:
                raise
            # Damage surfaces as whatever the parser trips over.
            except Exception as error:
                if not self._readers and file == files[-1]:
                    raise InputError(f"{file} cannot be read as a bag: {error}") from error
                self._report(file, f"cannot be read ({error})")
        if path.is_dir():
            self._check_listing({file.name for file in files})

    @property
    def connections(self) -> list[Connection]:
        """One for each topic and type."""
        every = (each for reader in self._readers.values() for each in reader.connections)
        return list({(each.topic, each.msgtype): each for each in every}.values())

    def count(self, topic: str) -> int:
        """Of its messages; too few in a bag that was cut off."""
        every = (each for reader in self._readers.values() for each in reader.connections)
        return sum(each.msgcount for each in every if each.topic == topic)

    def records(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        for file, reader in self._readers.items():
            wanted = [each for each in reader.connections if topics is None or each.topic in topics]
            for each, time, data in self._messages(file, wanted):
                try:
                    data = zstd.decompress(data) if data.startswith(_ZSTD) else data
                except zstd.ZstdError as error:
                    self._report(file, f"is damaged ({error})")
                    continue
                yield Record(each.topic, each.msgtype, time, data)

    def _messages(self, file: Path, wanted: list[Connection]) -> Iterator[Stored]:
        def report(error: Exception) -> None:
            self._report(file, f"is damaged ({error})")

        reader, last = self._readers[file], -1
        try:
            if not isinstance(reader, McapReader):
                for message in reader.messages(wanted):
                    last = message[1]
                    yield message
            elif reader.chunks:
                yield from chunk_messages(reader, wanted, report)
            else:
                # `messages` refuses a file whose times are slightly out of order.
                yield from reader.messages_scan(wanted)
        except Exception as error:
            report(error)
            if isinstance(reader, Sqlite3Reader):
                with suppress(sqlite3.Error), closing(CutSqlite(Path(str(reader.path)))) as rest:
                    yield from (message for message in rest.messages(wanted) if message[1] > last)

    def first(self, topic: str) -> Message | None:
        for record in self.records([topic]):
            with suppress(InputError):
                return record.message()
        return None

    def camera_topics(self, named: Topics) -> Topics:
        return self.cameras(named, several=False)[0]

    def cameras(self, named: Topics, *, several: bool = True) -> list[Topics]:
        def samples(*kinds: str) -> dict[str, Message]:
            firsts = {c.topic: self.first(c.topic) for c in self.connections if c.msgtype in kinds}
            return {topic: message for topic, message in firsts.items() if message is not None}

        offered = samples(IMAGE, COMPRESSED_IMAGE), samples(CAMERA_INFO)
        try:
            cameras = find_cameras(*offered, named) if several else [find_topics(*offered, named)]
        except InputError as error:
            raise InputError(f"in {self.path}, {error}") from error
        for topics in cameras:
            _log.info("Colour is on %s, and depth on %s", topics.rgb, topics.depth)
        return cameras

    def lidar_topics(self, named: str = "") -> list[str]:
        """The one that is named, or else all that are not our own outputs."""
        scans = sorted(each.topic for each in self.connections if each.msgtype == LASER_SCAN)
        if not named:
            return [topic for topic in scans if not is_output(topic)]
        if found := [topic for topic in scans if topic.lstrip("/") == named.lstrip("/")]:
            return found
        raise InputError(
            f"{self.path} has no LaserScan on {named}; it has: {', '.join(scans) or 'none'}"
        )

    def _open(self, file: Path) -> Any:
        plain = self._plain(file)
        is_mcap = ".mcap" in file.name.lower()
        reader: Any = McapReader(plain) if is_mcap else Sqlite3Reader(plain)
        try:
            reader.open()
        except Exception:
            if is_mcap:
                cut: Any = CutMcap(plain)
                (reader := McapReader(cut)).open()
            else:
                reader = CutSqlite(plain)
            self._report(file, "was cut off or damaged")
        return self._stack.enter_context(closing(reader))

    def _plain(self, file: Path) -> Path:
        """The file, uncompressed and under a name that is safe in the URI that rosbags makes."""
        log, plain = file.with_name(f"{file.name}-wal"), file.resolve(strict=True)
        has_log = log.exists() and log.stat().st_size
        if has_log or file.suffix.lower() == ".zstd":
            plain = self._stack.enter_context(scratch_folder(self._scratch)) / "plain"
            try:
                self._unpack(file, log if has_log else None, plain)
            except (OSError, sqlite3.OperationalError) as error:
                raise _NoRoomError(
                    f"{file} cannot be unpacked in {plain.parents[2]}: {error}"
                ) from error
        (link := self._links / str(len(list(self._links.iterdir())))).symlink_to(plain)
        return link

    @cached_property
    def _links(self) -> Path:
        return self._stack.enter_context(scratch_folder())

    def _unpack(self, file: Path, log: Path | None, plain: Path) -> None:
        if log is None:
            with zstd.open(file) as source, plain.open("wb") as target:
                try:
                    shutil.copyfileobj(source, target)
                except (EOFError, zstd.ZstdError):
                    self._report(file, "was cut off or damaged")
            return
        # The newest messages are still in SQLite's log. Merging it must not touch the input.
        shutil.copyfile(file, plain)
        shutil.copyfile(log, f"{plain}-wal")
        with closing(sqlite3.connect(plain)) as database:
            database.execute("PRAGMA journal_mode = DELETE")

    def _check_listing(self, present: set[str]) -> None:
        metadata = self.path / "metadata.yaml"
        try:
            document = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]
            listed = {Path(name).name for name in document["relative_file_paths"]}
            self.listed_count = int(document.get("message_count", 0))
        except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
            _log.warning("%s has no usable metadata.yaml, so its recording was cut off", self.path)
            return
        for name in sorted(listed - present):
            self._report(self.path / name, "is missing")

    def _report(self, path: Path, fault: str) -> None:
        if path not in self.damaged:
            self.damaged.add(path)
            _log.warning("%s %s; going on with what is readable", path, fault)
