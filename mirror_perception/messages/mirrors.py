"""Mirrors and materials as this package's own messages, and as markers for RViz."""

from collections.abc import Sequence

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.colors import SOLID
from mirror_perception.core.materials import Material
from mirror_perception.core.mirror import Kind, Mirror, SurfaceState
from mirror_perception.core.plane import Plane
from mirror_perception.messages import Fields, Message

_LINE_STRIP, _DELETE_ALL = 4, 3
_WITHOUT_PLANE, _PASSABLE = (255, 140, 0), (60, 200, 90)
_COLORS = {
    SurfaceState.TENTATIVE: (190, 235, 255),
    SurfaceState.CONFIRMED: SOLID,
    SurfaceState.OPEN: _PASSABLE,
    SurfaceState.DECLARED: (170, 110, 255),
}
_MARKER_LIFETIME = 2
"""Seconds, so that outlines do not stay in RViz when the node has stopped."""


def mirrors_fields(header: Message | Fields, mirrors: Sequence[Mirror]) -> Fields:
    return {"header": header, "mirrors": [_mirror_fields(mirror) for mirror in mirrors]}


def mirrors_from(message: Message) -> list[Mirror]:
    mirrors = []
    for item in message.mirrors:
        normal = item.normal.x, item.normal.y, item.normal.z
        plane = Plane(normal, item.distance) if item.depth_corrected else None
        outline = np.array([(p.x, p.y, p.z) for p in item.outline.points]).reshape(-1, 3)
        labels = Kind(item.kind), SurfaceState(item.state), item.name
        mirrors.append(Mirror(item.id, plane, outline, item.confidence, *labels))
    return mirrors


def legend_fields(materials: Sequence[Material]) -> Fields:
    entries = [{"index": m.index, "name": m.name, "color": _color(m.color)} for m in materials]
    return {"materials": entries}


def markers_fields(header: Message | Fields, mirrors: Sequence[Mirror], period: float) -> Fields:
    """`period` is the seconds until they are sent again."""
    outlines = [
        {
            "header": header,
            "ns": f"{mirror.state.value} {mirror.kind.value}",
            "id": mirror.id,
            "type": _LINE_STRIP,
            "pose": {"orientation": {"w": 1.0}},
            "scale": {"x": 0.05},
            "color": _color(_color_of(mirror)),
            "lifetime": {"sec": _MARKER_LIFETIME + round(period)},
            "points": _points(np.vstack([mirror.outline, mirror.outline[:1]])),
        }
        for mirror in mirrors
        if len(mirror.outline)
    ]
    return {"markers": [{"header": header, "action": _DELETE_ALL}, *outlines]}


def _color_of(mirror: Mirror) -> tuple[int, int, int]:
    if mirror.plane is None:
        return _WITHOUT_PLANE
    return _PASSABLE if mirror.kind is Kind.OPENING else _COLORS[mirror.state]


def _mirror_fields(mirror: Mirror) -> Fields:
    fields = {
        "id": mirror.id,
        "confidence": float(mirror.confidence),
        "outline": {"points": _points(mirror.outline)},
        "kind": mirror.kind.value,
        "state": mirror.state.value,
        "name": mirror.name,
    }
    if mirror.plane is None:
        return fields
    (normal,) = _points(np.array([mirror.plane.normal]))
    plane = {"normal": normal, "distance": mirror.plane.distance}
    return fields | plane | {"depth_corrected": mirror.is_solid}


def _points(points: Array) -> list[Fields]:
    return [{"x": x, "y": y, "z": z} for x, y, z in points.tolist()]


def _color(rgb: Sequence[int]) -> Fields:
    return {"r": rgb[0] / 255, "g": rgb[1] / 255, "b": rgb[2] / 255, "a": 1.0}
