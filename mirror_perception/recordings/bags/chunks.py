"""Reads an indexed MCAP file a chunk at a time, so that a damaged one loses only itself."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from copy import copy

from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import ChunkInfo, McapReader

Stored = tuple[Connection, int, bytes]


def chunk_messages(
    reader: McapReader, wanted: Sequence[Connection], on_damage: Callable[[Exception], None]
) -> Iterator[Stored]:
    def of(chunk: ChunkInfo) -> Iterator[tuple[int, Stored | None]]:
        # The merge then opens it only when its time has come.
        yield chunk.message_start_time, None
        (single := copy(reader)).chunks = [chunk]
        try:
            yield from ((message[1], message) for message in single.messages(wanted))
        # Damage surfaces as whatever the parser trips over.
        except Exception as error:
            on_damage(error)

    merged = heapq.merge(*map(of, reader.chunks), key=lambda item: item[0])
    return (message for _, message in merged if message is not None)
