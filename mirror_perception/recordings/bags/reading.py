"""A bag's messages, file by file, as far as they can be read."""

import logging
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from mirror_perception.core.errors import InputError
from mirror_perception.core.topics import Topics
from mirror_perception.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, Message
from mirror_perception.messages.finding import find_topics
from mirror_perception.recordings.bags import storage_files
from mirror_perception.recordings.bags.cut_mcap import CutMcap
from mirror_perception.recordings.bags.cut_sqlite import CutSqlite
from mirror_perception.recordings.bags.types import deserialize

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD = b"\x28\xb5\x2f\xfd"
"""How a compressed message begins. A plain one begins with a zero."""

_log = logging.getLogger(__name__)


class Record(NamedTuple):
    topic: str
    kind: str
    time: int
    """Nanoseconds, when it was recorded."""
    data: bytes

    def message(self) -> Message:
        return deserialize(self.kind, self.data)


@contextmanager
def open_bag(path: Path) -> Iterator["Bag"]:
    with ExitStack() as stack:
        yield Bag(path, stack)


class Bag:
    """Its files are opened singly: a recorder that was killed leaves no metadata.yaml."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path, self._stack = path, stack
        self._scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._damaged: set[Path] = set()
        if not (files := storage_files(path)):
            raise InputError(
                f"{path} is neither a frame folder nor a ROS 2 bag: it has no .mcap or .db3 file. "
                "`rosbags-convert` converts ROS 1 bags"
            )
        self.is_mcap = ".mcap" in files[0].name.lower()
        self._readers: dict[Path, Any] = {}
        for file in files:
            try:
                self._readers[file] = self._open(file)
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
            # Without an index, `messages` refuses a file whose times are slightly out of order.
            scans = isinstance(reader, McapReader) and not reader.chunks
            try:
                for each, time, data in (reader.messages_scan if scans else reader.messages)(
                    wanted
                ):
                    data = zstd.decompress(data) if data.startswith(_ZSTD) else data
                    yield Record(each.topic, each.msgtype, time, data)
            except Exception as error:
                self._report(file, f"is damaged ({error})")

    def first(self, topic: str) -> Message | None:
        for record in self.records([topic]):
            with suppress(InputError):
                return record.message()
        return None

    def camera_topics(self, named: Topics) -> Topics:
        def samples(*kinds: str) -> dict[str, Message]:
            firsts = {c.topic: self.first(c.topic) for c in self.connections if c.msgtype in kinds}
            return {topic: message for topic, message in firsts.items() if message is not None}

        try:
            topics = find_topics(samples(IMAGE, COMPRESSED_IMAGE), samples(CAMERA_INFO), named)
        except InputError as error:
            raise InputError(f"in {self.path}, {error}") from error
        _log.info("Colour is on %s, and depth on %s", topics.rgb, topics.depth)
        return topics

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
        plain = self._scratch / str(len(list(self._scratch.iterdir())))
        log = file.with_name(f"{file.name}-wal")
        if file.suffix.lower() == ".zstd":
            with zstd.open(file) as source, plain.open("wb") as target:
                try:
                    shutil.copyfileobj(source, target)
                except EOFError:
                    self._report(file, "was cut off")
        elif log.exists() and log.stat().st_size:
            # The newest messages are still in SQLite's log. Merging it must not touch the input.
            shutil.copyfile(file, plain)
            shutil.copyfile(log, f"{plain}-wal")
            with closing(sqlite3.connect(plain)) as database:
                database.execute("PRAGMA journal_mode = DELETE")
        else:
            plain.symlink_to(file.resolve(strict=True))
        return plain

    def _check_listing(self, present: set[str]) -> None:
        metadata = self.path / "metadata.yaml"
        try:
            document = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]
            listed = {Path(name).name for name in document["relative_file_paths"]}
        except (OSError, yaml.YAMLError, LookupError, TypeError):
            self._report(self.path, "has no usable metadata.yaml, so its recording was cut off")
            return
        for name in sorted(listed - present):
            self._report(self.path / name, "is missing")

    def _report(self, path: Path, fault: str) -> None:
        if path not in self._damaged:
            self._damaged.add(path)
            _log.warning("%s %s; going on with what is readable", path, fault)
