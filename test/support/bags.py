"""Small bags of a wall with a mirror on it."""

from collections import defaultdict

from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from mirror_perception.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from mirror_perception.messages.cameras import info_fields
from mirror_perception.messages.images import image_fields
from mirror_perception.recordings.bags.types import serialize, typestore
from support.messages import compressed_color, compressed_depth, header
from support.walls import CAMERA, mirror_scene


def camera_records(count=4, prefix="/cam", frame="optical", packed=False):
    """Each is (topic, type, seconds, fields)."""
    color, depth = mirror_scene()
    for number in range(count):
        now = 100 + number / 10
        head = header(now, frame)
        yield f"{prefix}/color/camera_info", CAMERA_INFO, now, info_fields(head, CAMERA)
        if packed:
            fields = (
                {"header": head} | f for f in (compressed_color(color), compressed_depth(depth))
            )
            yield f"{prefix}/color/image/compressed", COMPRESSED_IMAGE, now, next(fields)
            yield f"{prefix}/depth/image/compressedDepth", COMPRESSED_IMAGE, now, next(fields)
        else:
            yield f"{prefix}/color/image", IMAGE, now, image_fields(head, color)
            yield f"{prefix}/depth/image", IMAGE, now, image_fields(head, depth)


def write_bag(path, records, storage="mcap", compression=None):
    writer, connections = Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()]), {}
    if compression:
        writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    with writer:
        for topic, kind, seconds, fields in records:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=typestore())
            data = fields if isinstance(fields, bytes) else serialize(kind, fields)
            writer.write(connections[topic], round(seconds * 1e9), data)
    return path


def read_bag(path, raw=False):
    """Messages by topic, decoded with nothing but the definitions in the bag."""
    messages = defaultdict(list)
    with AnyReader([path]) as reader:
        for connection, time, data in reader.messages():
            message = (time, bytes(data)) if raw else reader.deserialize(data, connection.msgtype)
            messages[connection.topic].append(message)
    return messages
