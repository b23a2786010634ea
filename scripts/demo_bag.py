"""Thins the rendered building's bag to the one that ships in data/demo_bag.

Usage: demo_bag.py BAG OUT. BAG is in the folder of `mirror-training render --scene building`.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from mirror_perception.recordings.bags.reading import Record, open_bag
from mirror_perception.recordings.bags.types import serialize
from mirror_perception.recordings.bags.writing import write_records

_HEADER = 12
"""Bytes before the PNG of a compressedDepth message."""


def halved(record: Record) -> Record:
    message = record.message()
    depth = cv2.imdecode(message.data[_HEADER:], cv2.IMREAD_UNCHANGED)
    assert depth is not None
    packed = cv2.imencode(".png", depth[::2, ::2], [cv2.IMWRITE_PNG_COMPRESSION, 9])[1]
    message = replace(message, data=np.append(message.data[:_HEADER], packed))
    return record._replace(data=bytes(serialize(record.kind, message)))


if __name__ == "__main__":
    with open_bag(Path(sys.argv[1])) as bag:
        counts, kept = Counter[str](), []
        for record in bag.records():
            if counts[record.topic] % (5 if record.topic == "/scan" else 3) == 0:
                kept.append(halved(record) if record.topic.endswith("Depth") else record)
            counts[record.topic] += 1
    write_records(Path(sys.argv[2]), kept)
