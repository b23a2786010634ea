"""Settings as ROS parameters."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node
from rclpy.parameter import Parameter

from mirror_perception.core.errors import InputError
from mirror_perception.core.settings import NodeSettings, Setting, Value

_DECLARED = {setting.name: setting for setting in NodeSettings.declared()}
_MISSPELT = 0.85

_log = logging.getLogger(__name__)


class Parameters:
    def __init__(self, node: Node) -> None:
        values: dict[str, Any] = {name: _declare(node, s) for name, s in _DECLARED.items()}
        self.settings = NodeSettings(**values)
        _check_names(node)
        self.on_change: Callable[[NodeSettings], None] = lambda _: None
        """Called on the executor's thread. An InputError refuses the change."""
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        try:
            ours = (each for each in parameters if each.name in _DECLARED)
            values: dict[str, Any] = {p.name: _DECLARED[p.name].typed(p.value) for p in ours}
            self.on_change(settings := replace(self.settings, **values))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        return SetParametersResult(successful=True)


def overrides_from(assignments: Sequence[str]) -> list[Parameter]:
    """Of NAME=VALUE. These win over every ROS argument, which a later `-p` does not: rcl keeps
    the 3 of a file beside a later 4.0, and an entry for the node beats one for `/**`."""
    overrides = []
    for name, _, text in (assignment.partition("=") for assignment in assignments):
        if name not in _DECLARED:
            raise InputError(f"there is no parameter {name!r}; {_nearest(name)}")
        overrides.append(Parameter(name, value=_DECLARED[name].parsed(text)))
    return overrides


def _check_names(node: Node) -> None:
    """A file's `/**` may hold other nodes' parameters too, so only a near miss is refused."""
    # rclpy has no public way to list them.
    for name in node._parameter_overrides:
        if not node.has_parameter(name) and "." not in name:
            message = f"there is no parameter {name!r}; {_nearest(name)}"
            if get_close_matches(name.lower(), _DECLARED, cutoff=_MISSPELT):
                raise InputError(message)
            _log.warning("Ignored a parameter: %s", message)


def _nearest(name: str) -> str:
    return f"the nearest is {get_close_matches(name.lower(), _DECLARED, 1, 0)[0]}"


def _declare(node: Node, setting: Setting) -> Value:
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
        return setting.typed(
            node.declare_parameter(setting.name, setting.default, descriptor).value
        )
    except InvalidParameterValueException as error:
        raise InputError(f"{setting.name} must be {setting.allowed}") from error
