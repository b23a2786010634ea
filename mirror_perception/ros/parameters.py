"""Settings as ROS parameters."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import yaml
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node
from rclpy.parameter import Parameter

from mirror_perception.errors import InputError
from mirror_perception.settings import NodeSettings, Setting, Value

_DECLARED = {setting.name: setting for setting in NodeSettings.declared()}
_KINDS = {bool: "true or false", int: "a whole number", float: "a float", str: "text"}


class Parameters:
    def __init__(self, node: Node) -> None:
        values: dict[str, Any] = {name: _declare(node, s) for name, s in _DECLARED.items()}
        self.settings = self._at_start = NodeSettings(**values)
        self.on_change: Callable[[NodeSettings], None] = lambda _: None
        """Called on the executor's thread. An InputError refuses the change."""
        node.add_on_set_parameters_callback(self._on_set)

    def changes(self) -> list[str]:
        """Arguments that would start another process with the values that were set since."""
        changed = asdict(self.settings).items() - asdict(self._at_start).items()
        written = ((name, yaml.safe_dump(value).splitlines()[0]) for name, value in sorted(changed))
        return [
            "--ros-args",
            *(word for name, text in written for word in ("-p", f"{name}:={text}")),
        ]

    def _on_set(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        try:
            ours = (each for each in parameters if each.name in _DECLARED)
            values: dict[str, Any] = {p.name: _typed(_DECLARED[p.name], p.value) for p in ours}
            self.on_change(settings := replace(self.settings, **values))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        return SetParametersResult(successful=True)


def _declare(node: Node, setting: Setting) -> Value:
    # Typed by us, so that `max_age:=1` is not refused for lacking a decimal point.
    descriptor = ParameterDescriptor(
        description=setting.description,
        additional_constraints=setting.allowed,
        read_only=not setting.live,
        dynamic_typing=True,
    )
    if setting.limits:
        limits = dict(zip(("from_value", "to_value"), setting.limits, strict=True))
        if isinstance(setting.default, int):
            descriptor.integer_range = [IntegerRange(**limits)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(**limits)]
    try:
        return _typed(
            setting, node.declare_parameter(setting.name, setting.default, descriptor).value
        )
    except InvalidParameterValueException as error:
        raise InputError(f"{setting.name} must be {setting.allowed}") from error


def _typed(setting: Setting, value: Any) -> Value:
    kind = type(setting.default)
    if setting.listed and isinstance(value, list):
        return ",".join(map(str, value))
    if type(value) is kind or (type(value) is int and kind is not bool):
        return kind(value)
    raise InputError(f"{setting.name} must be {_KINDS[kind]}, not {value!r}")
