"""The node's stream, with a network that answers only when the test lets it."""

import queue
import threading
import time
from dataclasses import replace

import numpy as np

from mirror_perception import Pipeline, Settings, SurfaceMap
from mirror_perception.core.errors import ModelError
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.ros.health import Health
from mirror_perception.ros.stream import Stream

WOOD = 43


class Rig(Segmenter):
    """It is the stream's sink too. A frame's label is its number."""

    materials_wanted = True
    labels_apart = False

    def __init__(self, max_age=60.0, apart=False, **options):
        super().__init__(Settings("none", "none"))
        self.networks, self.labels_apart = {"mirror": None}, apart
        self.health, self.published, self.materials, self.sent = Health(max_age), {}, {}, []
        self._orders, self._begun = queue.Queue(), queue.Queue()
        self._woken, self.map = threading.Semaphore(0), SurfaceMap()
        pipeline = Pipeline(surface_map=self.map, segmenter=self)
        self.stream = Stream(pipeline, self, self.health, self._woken.release, **options)
        self._given = Segmenter(Settings("none", "none"))

    def close(self):
        self._orders.put(ModelError("closed"))
        self.stream.close()

    def segment(self, frame, mask, materials):
        self._begun.put(None)
        if error := self._orders.get():
            raise error
        (mask,) = (mask for sent, mask in self.sent if sent is frame)
        labels = self.label(frame) if materials else None
        return replace(self._given.segment(frame, mask=mask), materials=labels, is_given=False)

    def label(self, frame):
        return np.full(frame.size[::-1], WOOD, np.uint8)

    def publish(self, label, frame, result):
        self.published[label] = result

    def publish_materials(self, label, materials):
        self.materials[label] = materials

    def push(self, frame, mask, age=0.0):
        was_idle = self.stream.mirrors.is_idle
        self.sent.append((frame, mask))
        self.stream.push(len(self.sent) - 1, frame, time.monotonic() - age)
        if was_idle and not self.stream.mirrors.is_idle:
            self._begun.get(timeout=60)

    def finish(self, error=None):
        self._orders.put(error)
        self.wait()
        if not self.stream.mirrors.is_idle:
            self._begun.get(timeout=60)

    def wait(self):
        assert self._woken.acquire(timeout=60)
        self.stream.poll()
