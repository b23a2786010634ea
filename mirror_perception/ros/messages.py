"""This package's own messages."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point32
from std_msgs.msg import ColorRGBA, Header

import mirror_perception.msg as msg
from mirror_perception.geometry.mirror import Mirror
from mirror_perception.geometry.plane import Plane
from mirror_perception.materials import Material


def mirrors_message(header: Header, mirrors: Sequence[Mirror]) -> msg.MirrorArray:
    return msg.MirrorArray(header=header, mirrors=[_mirror_message(mirror) for mirror in mirrors])


def mirrors_from(message: msg.MirrorArray) -> list[Mirror]:
    mirrors = []
    for item in message.mirrors:
        normal = item.normal.x, item.normal.y, item.normal.z
        plane = Plane(normal, item.distance) if item.depth_corrected else None
        outline = np.array([(p.x, p.y, p.z) for p in item.outline.points]).reshape(-1, 3)
        mirrors.append(Mirror(item.id, plane, outline, item.confidence))
    return mirrors


def legend_message(materials: Sequence[Material]) -> msg.MaterialLegend:
    legend = msg.MaterialLegend()
    for material in materials:
        red, green, blue = (value / 255 for value in material.color)
        color = ColorRGBA(r=red, g=green, b=blue, a=1.0)
        legend.materials.append(msg.Material(index=material.index, name=material.name, color=color))
    return legend


def _mirror_message(mirror: Mirror) -> msg.Mirror:
    message = msg.Mirror(id=mirror.id, confidence=mirror.confidence)
    message.outline.points = [Point32(x=x, y=y, z=z) for x, y, z in mirror.outline.tolist()]
    if mirror.plane is not None:
        message.depth_corrected = True
        message.normal.x, message.normal.y, message.normal.z = mirror.plane.normal
        message.distance = mirror.plane.distance
    return message
