"""Message types for bags, and fields as bytes."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from mirror_perception.core.errors import InputError
from mirror_perception.messages import Fields, Message

OWN_TYPES = {
    "Material": "uint8 index; string name; std_msgs/ColorRGBA color",
    "MaterialLegend": "uint8 UNKNOWN=255; Material[] materials",
    "Mirror": "uint32 id; bool depth_corrected; geometry_msgs/Vector3 normal; float64 distance; "
    "geometry_msgs/Polygon outline; float32 confidence; string kind; string state; string name",
    "MirrorArray": "std_msgs/Header header; Mirror[] mirrors",
}
"""Those of msg/, which pip does not install. A test keeps the two equal."""


@cache
def typestore() -> Typestore:
    # Bags of later releases carry their own definitions, and ours have not changed since.
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, text in OWN_TYPES.items():
        store.register(
            get_types_from_msg(text.replace("; ", "\n"), f"mirror_perception/msg/{name}")
        )
    return store


def deserialize(kind: str, data: bytes) -> Message:
    try:
        return typestore().deserialize_cdr(data, kind)
    except (SerdeError, AssertionError) as error:
        raise InputError(f"a {kind} in the bag is damaged") from error


def serialize(kind: str, fields: Fields) -> memoryview:
    return typestore().serialize_cdr(_value((Nodetype.NAME, kind), fields), kind)


def _value(description: Any, given: Any) -> Any:
    """`given` in the form that rosbags serialises. None takes the field's default."""
    node, detail = description
    if node == Nodetype.BASE:
        return given if given is not None else "" if detail[0] == "string" else 0
    if node == Nodetype.NAME:
        if not isinstance(given, dict | None):
            return given
        declared = typestore().fielddefs[detail][1]
        values = {name: _value(kind, (given or {}).get(name)) for name, kind in declared}
        return typestore().types[detail](**values)
    element, length = detail
    if element[0] == Nodetype.BASE:
        return np.ascontiguousarray(np.zeros(length) if given is None else given, element[1][0])
    return [_value(element, item) for item in given or ()]
