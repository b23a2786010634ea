"""Mirrors and materials as this package's own messages, and as markers for RViz."""

from collections.abc import Sequence

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.colors import SOLID
from mirror_perception.core.materials import Material
from mirror_perception.core.mirror import Mirror
from mirror_perception.core.plane import Plane
from mirror_perception.messages import Fields, Message

_LINE_STRIP, _DELETE_ALL = 4, 3
_WITHOUT_PLANE = (255, 140, 0)
_MARKER_LIFETIME = {"sec": 2}
"""So that outlines do not stay in RViz when the node has stopped."""


def mirrors_fields(header: Message, mirrors: Sequence[Mirror]) -> Fields:
    return {"header": header, "mirrors": [_mirror_fields(mirror) for mirror in mirrors]}


def mirrors_from(message: Message) -> list[Mirror]:
    mirrors = []
    for item in message.mirrors:
        normal = item.normal.x, item.normal.y, item.normal.z
        plane = Plane(normal, item.distance) if item.depth_corrected else None
        outline = np.array([(p.x, p.y, p.z) for p in item.outline.points]).reshape(-1, 3)
        mirrors.append(Mirror(item.id, plane, outline, item.confidence))
    return mirrors


def legend_fields(materials: Sequence[Material]) -> Fields:
    entries = [{"index": m.index, "name": m.name, "color": _color(m.color)} for m in materials]
    return {"materials": entries}


def markers_fields(header: Message, mirrors: Sequence[Mirror]) -> Fields:
    outlines = [
        {
            "header": header,
            "ns": "mirrors",
            "id": mirror.id,
            "type": _LINE_STRIP,
            "pose": {"orientation": {"w": 1.0}},
            "scale": {"x": 0.05},
            "color": _color(_WITHOUT_PLANE if mirror.plane is None else SOLID),
            "lifetime": _MARKER_LIFETIME,
            "points": _points(np.vstack([mirror.outline, mirror.outline[:1]])),
        }
        for mirror in mirrors
        if len(mirror.outline)
    ]
    return {"markers": [{"header": header, "action": _DELETE_ALL}, *outlines]}


def _mirror_fields(mirror: Mirror) -> Fields:
    fields = {
        "id": mirror.id,
        "confidence": float(mirror.confidence),
        "outline": {"points": _points(mirror.outline)},
    }
    if mirror.plane is None:
        return fields
    (normal,) = _points(np.array([mirror.plane.normal]))
    return fields | {"depth_corrected": True, "normal": normal, "distance": mirror.plane.distance}


def _points(points: Array) -> list[Fields]:
    return [{"x": x, "y": y, "z": z} for x, y, z in points.tolist()]


def _color(rgb: Sequence[int]) -> Fields:
    return {"r": rgb[0] / 255, "g": rgb[1] / 255, "b": rgb[2] / 255, "a": 1.0}
