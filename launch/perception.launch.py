"""Starts the node. `--show-args` lists the arguments."""

import posixpath
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from mirror_perception import DEMO_CLIP
from mirror_perception.settings import NodeSettings

PACKAGE = "mirror_perception"
_BOOLEAN = ["true", "false", "True", "False"]


def generate_launch_description() -> LaunchDescription:
    defaults = Path(get_package_share_directory(PACKAGE)) / "config" / "perception.yaml"
    arguments = [
        ("namespace", "", "The node's namespace."),
        ("rgb_topic", "rgb/image", "The colour image."),
        ("depth_topic", "depth/image", "The depth image, registered to colour."),
        ("rgb_info_topic", "", "Empty takes the camera_info beside rgb_topic."),
        ("depth_info_topic", "", "Empty takes the camera_info beside depth_topic."),
        ("params_file", str(defaults), "A ROS parameter file. Arguments override it."),
    ]
    arguments += [
        (s.name, "", f"{s.description} Empty leaves it to params_file, or else {s.default!r}.")
        for s in NodeSettings.declared()
    ]
    switches = [
        ("demo", "Play the demo clip through the node, in the namespace mirror_demo."),
        ("use_sim_time", "Follow /clock."),
    ]
    return LaunchDescription(
        [DeclareLaunchArgument(n, default_value=v, description=d) for n, v, d in arguments]
        + [
            DeclareLaunchArgument(n, default_value="false", description=d, choices=_BOOLEAN)
            for n, d in switches
        ]
        + [OpaqueFunction(function=_nodes)]
    )


def _nodes(context: LaunchContext) -> list[Node]:
    values = context.launch_configurations
    demo = values["demo"].lower() == "true"
    namespace = posixpath.join(values["namespace"], "mirror_demo") if demo else values["namespace"]
    params_file = Path(values["params_file"]).expanduser()
    if not params_file.is_file():
        # launch_ros would only warn, and start the node with other settings than were asked for.
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    overrides = {
        s.name: ParameterValue(LaunchConfiguration(s.name), value_type=type(s.default))
        for s in NodeSettings.declared()
        if values[s.name]
    }
    if values["use_sim_time"].lower() == "true":
        overrides["use_sim_time"] = True
    perception = Node(
        package=PACKAGE,
        executable="perception_node",
        namespace=namespace,
        parameters=[params_file, overrides],
        remappings=[] if demo else _remappings(values),
        output="screen",
        on_exit=Shutdown() if demo else None,
    )
    if not demo:
        return [perception]
    player = Node(
        package=PACKAGE,
        executable="play",
        namespace=namespace,
        arguments=[str(DEMO_CLIP), "--loop", "--rate", "3"],
        output="screen",
    )
    return [perception, player]


def _remappings(values: dict[str, str]) -> list[tuple[str, str]]:
    remappings = []
    for stream in ("rgb", "depth"):
        image = values[f"{stream}_topic"]
        beside = posixpath.join(posixpath.dirname(image), "camera_info")
        remappings.append((f"{stream}/image", image))
        remappings.append((f"{stream}/camera_info", values[f"{stream}_info_topic"] or beside))
    return remappings
