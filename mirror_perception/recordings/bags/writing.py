"""A new bag with the topics of another, and the node's outputs."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from rosbags.interfaces import Connection, ConnectionExtRosbag2, MessageDefinitionFormat, Qos
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.rosbag2.metadata import parse_qos
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

from mirror_perception.core.errors import InputError
from mirror_perception.core.files import new_folder, scratch_folder
from mirror_perception.core.materials import Material
from mirror_perception.messages import Fields, Message
from mirror_perception.messages.lidar import LIDAR
from mirror_perception.messages.mirrors import legend_fields
from mirror_perception.messages.outputs import (
    LATCHED_TOPICS,
    LEGEND,
    MATERIAL_TOPICS,
    OUTPUTS,
    TOPICS,
)
from mirror_perception.messages.transforms import STATIC_TRANSFORMS, TRANSFORMS
from mirror_perception.recordings.bags.reading import Bag, Record
from mirror_perception.recordings.bags.types import serialize, typestore

_NEVER = {"sec": 0, "nsec": 0}
_LATCHED = {
    "history": 1,
    "depth": 1,
    "reliability": 1,
    "durability": 1,
    "liveliness": 1,
    "avoid_ros_namespace_conventions": False,
} | dict.fromkeys(("deadline", "lifespan", "liveliness_lease_duration"), _NEVER)
_UNKNOWN_HASH = "RIHS01_" + "0" * 64

_log = logging.getLogger(__name__)


@contextmanager
def new_bag(
    out: Path, like: Bag, legend: Sequence[Material], name: str, outputs: Collection[str]
) -> Iterator["BagOutlet"]:
    """`out` appears only if the block succeeds. `name` is the node's, with its namespace."""
    with _writer(out, is_mcap=like.is_mcap) as writer:
        yield BagOutlet(writer, like.connections, legend, name, outputs)


@contextmanager
def _writer(out: Path, *, is_mcap: bool) -> Iterator[Writer]:
    storage = StoragePlugin.MCAP if is_mcap else StoragePlugin.SQLITE3
    with new_folder(out) as staging, scratch_folder() as scratch:
        # rosbags puts the path into a URI as it is, and a "#" would send the file elsewhere.
        (link := scratch / "link").symlink_to(staging)
        # Humble cannot read the QoS of version 9.
        with Writer(link / "bag", version=8, storage_plugin=storage) as writer:
            yield writer
        for file in list((staging / "bag").iterdir()):
            file.rename(staging / file.name)
        (staging / "bag").rmdir()


def write_records(out: Path, records: Iterable[Record]) -> None:
    """A new bag, of standard types."""
    with _writer(out, is_mcap=True) as writer:
        connections: dict[str, Connection] = {}
        for topic, kind, time, data in records:
            if topic not in connections:
                qos = _latched() * (topic == STATIC_TRANSFORMS[0])
                connections[topic] = _add(writer, topic, kind, qos)
            writer.write(connections[topic], time, data)


def _add(writer: Writer, topic: str, kind: str, qos: Sequence[Qos]) -> Connection:
    return writer.add_connection(topic, kind, typestore=typestore(), offered_qos_profiles=qos)


def _latched() -> list[Qos]:
    return list(parse_qos(yaml.safe_dump([_LATCHED])))


class BagOutlet:
    """Outputs are recorded at the time of the last message that was copied."""

    def __init__(
        self,
        writer: Writer,
        originals: Sequence[Connection],
        legend: Sequence[Material],
        name: str,
        outputs: Collection[str],
    ) -> None:
        self._writer, self._legend, self.name = writer, legend, name
        self._time: int | None = None
        self._transforms: dict[str, Message | Fields] = {}
        self._has_level_frame = False
        latched = _latched()
        self._ours = {
            topic: _add(
                self._writer, f"{self.name}/{topic}", kind, latched * (topic in LATCHED_TOPICS)
            )
            for topic, kind in (*TOPICS.items(), *LATCHED_TOPICS.items(), LIDAR)
            if topic in outputs and (legend or topic not in MATERIAL_TOPICS)
        }
        earlier = {each.topic for each in originals} & {f"{name}/{topic}" for topic in OUTPUTS}
        if earlier:
            _log.warning("New results take the place of the bag's own in %s", self.name)
        self._copies = {
            (each.topic, each.msgtype): self._add_like(each)
            for each in originals
            if each.topic not in earlier
        }
        self._static = self._copies.get(STATIC_TRANSFORMS) or _add(
            self._writer, *STATIC_TRANSFORMS, latched
        )
        self._moving = self._copies.get(TRANSFORMS)

    def copy(self, record: Record) -> None:
        is_first, self._time = self._time is None, record.time
        if is_first:
            self.send(LEGEND[0], legend_fields(self._legend))
        if connection := self._copies.get((record.topic, record.kind)):
            self._writer.write(connection, record.time, record.data)
        if connection is self._static:
            with suppress(InputError):
                self._transforms |= {t.child_frame_id: t for t in record.message().transforms}
            if self._has_level_frame:
                self._write_transforms()

    def wants(self, topic: str) -> bool:
        return topic in self._ours

    def send(self, topic: str, fields: Fields | Message) -> None:
        if self.wants(topic):
            self._write(self._ours[topic], fields)

    def send_transform(self, fields: Fields, *, is_static: bool) -> None:
        if not is_static:
            self._moving = self._moving or _add(self._writer, *TRANSFORMS, [])
            self._write(self._moving, {"transforms": [fields]})
            return
        self._transforms[fields["child_frame_id"]], self._has_level_frame = fields, True
        self._write_transforms()

    def _write_transforms(self) -> None:
        # A player latches only the last message of a topic, so that must hold every transform.
        self._write(self._static, {"transforms": list(self._transforms.values())})

    def _write(self, connection: Connection, fields: Fields) -> None:
        self._writer.write(connection, self._time or 0, serialize(connection.msgtype, fields))

    def _add_like(self, original: Connection) -> Connection:
        assert isinstance(original.ext, ConnectionExtRosbag2)
        topic, kind, qos = original.topic, original.msgtype, original.ext.offered_qos_profiles
        if not original.msgdef.data and kind in typestore().types:
            return _add(self._writer, topic, kind, qos)
        return self._writer.add_connection(
            topic,
            kind,
            msgdef=original.msgdef.data,
            rihs01=original.digest or _hash_of(original),
            serialization_format=original.ext.serialization_format,
            offered_qos_profiles=qos,
        )


def _hash_of(connection: Connection) -> str:
    """rosbags writes no type without its hash, and checks that when it reads."""
    store, text = get_typestore(Stores.EMPTY), connection.msgdef.data
    try:
        if connection.msgdef.format == MessageDefinitionFormat.IDL:
            parts = re.split(r"={80}\nIDL: .*\n", text)
            store.register({k: v for p in parts if p for k, v in get_types_from_idl(p).items()})
        else:
            store.register(get_types_from_msg(text, connection.msgtype))
        return store.hash_rihs01(connection.msgtype)
    # The messages are copied as they are, whether or not their definition can be parsed.
    except Exception:
        return _UNKNOWN_HASH
