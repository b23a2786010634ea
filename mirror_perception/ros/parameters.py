"""Settings as ROS parameters."""

from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from mirror_perception.errors import InputError
from mirror_perception.settings import NodeSettings, Setting, Value


def declare_settings(node: Node) -> NodeSettings:
    values: dict[str, Any] = {}
    for setting in NodeSettings.declared():
        # Typed by us, so that `max_age:=1` is not refused for lacking a decimal point.
        descriptor = ParameterDescriptor(
            description=setting.description,
            additional_constraints=setting.allowed,
            read_only=True,
            dynamic_typing=True,
        )
        value = node.declare_parameter(setting.name, setting.default, descriptor).value
        values[setting.name] = _typed(setting, value)
    return NodeSettings(**values)


def _typed(setting: Setting, value: Any) -> Value:
    kind = type(setting.default)
    if setting.name == "material_classes" and isinstance(value, list):
        return ",".join(map(str, value))
    if type(value) is kind or (type(value) is int and kind is not bool):
        return kind(value)
    raise InputError(f"{setting.name} must be a {kind.__name__}, not {value!r}")
