"""Starts the node. `--show-args` lists the arguments."""

import posixpath
from functools import partial
from pathlib import Path

from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from mirror_perception import DEMO_CLIP
from mirror_perception.core.settings import NodeSettings
from mirror_perception.core.topics import CAMERAS, Topics, info_beside, level_frame

PACKAGE = "mirror_perception"
CONFIG = Path(get_package_share_directory(PACKAGE)) / "config"
_BOOLEAN = ["true", "false", "True", "False"]
_PLAIN = Topics("rgb/image", "depth/image")


def generate_launch_description() -> LaunchDescription:
    arguments = [
        ("camera", "", f"Sets the topics for a driver: {', '.join(CAMERAS)}."),
        ("rgb_topic", "", f"The colour image. Empty takes the camera's, or {_PLAIN.rgb}."),
        ("depth_topic", "", f"Registered depth. Empty takes the camera's, or {_PLAIN.depth}."),
        ("rgb_info_topic", "", "Empty takes the camera_info beside rgb_topic."),
        ("depth_info_topic", "", "Empty takes the camera_info beside depth_topic."),
        ("namespace", "", "The node's namespace."),
        ("params_file", str(CONFIG / "perception.yaml"), "Arguments override its parameters."),
    ]
    arguments += [
        (s.name, "", f"{s.description} Empty leaves it to params_file, or else {s.default!r}.")
        for s in NodeSettings.declared()
    ]
    switches = [
        ("rviz", "Start RViz on the node's outputs."),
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
    demo, rviz, sim_time = (values[n].lower() == "true" for n in ("demo", "rviz", "use_sim_time"))
    namespace = posixpath.join(values["namespace"], "mirror_demo") if demo else values["namespace"]
    params_file = Path(values["params_file"]).expanduser()
    if not params_file.is_file():
        # launch_ros would only warn, and start the node with other settings than were asked for.
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    clock = {"use_sim_time": True} if sim_time else {}
    overrides = [
        f"--set={s.name}={values[s.name]}" for s in NodeSettings.declared() if values[s.name]
    ]
    node = partial(Node, package=PACKAGE, namespace=namespace, output="screen")
    perception = node(
        executable="perception_node",
        arguments=overrides,
        parameters=[params_file, clock],
        remappings=[] if demo else _remappings(values),
        on_exit=Shutdown() if demo else None,
    )
    nodes = [perception]
    if demo:
        nodes.append(node(executable="play", arguments=[str(DEMO_CLIP), "--loop", "--rate", "3"]))
    if rviz:
        if "rviz2" not in get_packages_with_prefixes():
            raise FileNotFoundError("rviz:=true needs RViz: apt install ros-$ROS_DISTRO-rviz2")
        name = posixpath.join(values.get("ros_namespace", ""), namespace, PACKAGE)
        frame = values["scan_frame"] or level_frame(name)
        view = ["-d", str(CONFIG / "perception.rviz"), "-f", frame]
        nodes.append(node(package="rviz2", executable="rviz2", arguments=view, parameters=[clock]))
    return nodes


def _remappings(values: dict[str, str]) -> list[tuple[str, str]]:
    if values["camera"] not in ("", *CAMERAS):
        raise ValueError(
            f"camera must be one of {', '.join(CAMERAS)}, not {values['camera']!r}. "
            "For any other, set rgb_topic and depth_topic"
        )
    named = Topics(values["rgb_topic"], values["depth_topic"])
    topics, remappings = named.over(CAMERAS.get(values["camera"], _PLAIN)), []
    for stream, image in (("rgb", topics.rgb), ("depth", topics.depth)):
        info = values[f"{stream}_info_topic"] or info_beside(image)
        remappings += [(f"{stream}/image", image), (f"{stream}/camera_info", info)]
    return remappings
