"""Reads a SQLite bag that was cut off. rosbags counts the messages first, which fails on one."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rosbags.interfaces import (
    Connection,
    ConnectionExtRosbag2,
    MessageDefinition,
    MessageDefinitionFormat,
)
from rosbags.rosbag2.metadata import parse_qos

_FORMATS = {"ros2msg": MessageDefinitionFormat.MSG, "ros2idl": MessageDefinitionFormat.IDL}
_UNDEFINED = MessageDefinition(MessageDefinitionFormat.NONE, "")
_NEXT = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id LIMIT 1"
_LONGEST_GAP = 10_000
"""Messages."""


class CutSqlite:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)
        self._database.row_factory = sqlite3.Row
        # This also lets SQLite open a file that is shorter than its header says.
        self._database.execute("PRAGMA writable_schema = ON")
        self._ends_within_page = (
            path.stat().st_size % self._rows("PRAGMA page_size")[0]["page_size"]
        )
        definitions = {}
        # Bags before Iron have none.
        with suppress(sqlite3.Error, KeyError):
            for row in self._rows("SELECT * FROM message_definitions"):
                text = row["encoded_message_definition"]
                definitions[row["topic_type"]] = MessageDefinition(_FORMATS[row["encoding"]], text)
        self.connections = [
            Connection(
                id=row["id"],
                topic=row["name"],
                msgtype=row["type"],
                msgdef=definitions.get(row["type"], _UNDEFINED),
                digest=row.get("type_description_hash", ""),
                msgcount=0,
                ext=ConnectionExtRosbag2(
                    row["serialization_format"], parse_qos(row.get("offered_qos_profiles", ""))
                ),
                owner=self,
            )
            for row in self._rows("SELECT * FROM topics")
        ]

    def messages(
        self, connections: Collection[Connection]
    ) -> Iterator[tuple[Connection, int, bytes]]:
        """In the order of recording, without those that the damage took."""
        wanted, row = {each.id: each for each in connections}, self._after(0)
        while row is not None:
            following = self._after(row["id"])
            # SQLite pads half a page with zeros, which would pass for pixels.
            is_padded = following is None and self._ends_within_page and row["data"].endswith(b"\0")
            if row["topic_id"] in wanted and not is_padded:
                yield wanted[row["topic_id"]], row["timestamp"], row["data"]
            row = following

    def close(self) -> None:
        self._database.close()

    def _rows(self, query: str) -> list[dict[str, Any]]:
        return [dict(row) for row in self._database.execute(query)]

    def _after(self, number: int) -> sqlite3.Row | None:
        for skipped in range(_LONGEST_GAP):
            with suppress(sqlite3.DatabaseError):
                row: sqlite3.Row | None = self._database.execute(
                    _NEXT, [number + skipped]
                ).fetchone()
                return row
        return None
