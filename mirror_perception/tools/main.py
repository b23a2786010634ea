"""The commands and their options."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from mirror_perception import __version__
from mirror_perception.core.cores import share_cores
from mirror_perception.core.settings import ASSUMED_RATE, CameraSettings
from mirror_perception.tools import commands
from mirror_perception.tools.program import add_command, add_settings, add_topics, execute, within

_INPUT = "a folder with image/, depth/ and camera.yaml, or a ROS 2 bag"
_FINDING = "mirror_model", "mirror_threshold"
_LOADING = "backend", "precision", "backbone_folder"
_DRIVE = "a bag with colour, depth and TF, or a frame folder with depth and poses.txt"
_READING = "depth_scale", "max_stamp_difference", "assume_registered"
_PLACING = "world_frame", "camera_height", "camera_pitch", "camera_roll"


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    split = words.index("--ros-args") if "--ros-args" in words else len(words)
    parser = build_parser()
    options = parser.parse_args(words[:split])
    options.ros_arguments = words[split:]
    if options.ros_arguments and options.command not in (commands.node, commands.play):
        parser.error("only node and play take --ros-args")
    # Beside the network, the node must correct every frame at once.
    share_cores(spare=int(options.command is commands.node))
    return execute(parser.prog, options)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "mirror-perception", description="Finds mirrors in RGB-D frames and makes them solid."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    run = add_command(subparsers, commands.run)
    run.add_argument("input", type=Path, help=_INPUT)
    run.add_argument("--out", type=Path, required=True, metavar="DIR", help="where results go")
    run.add_argument("--masks", type=Path, metavar="DIR", help="masks in place of the network's")
    run.add_argument("--sequence", action="store_true", help="the folder is a video: keep a map")
    run.add_argument(
        "--rate", type=within(0.01, 1000.0), help=f"its frames a second; default: {ASSUMED_RATE:g}"
    )
    run.add_argument("--namespace", default="", help="of a bag's new topics, for a second camera")
    run.add_argument(
        "--outputs",
        nargs="+",
        default=[],
        metavar="TOPIC",
        help="a bag's new topics, such as scan; default: all",
    )
    add_topics(run, "a bag's topics")
    add_settings(run, kind=CameraSettings)

    survey = add_command(subparsers, commands.survey)
    survey.add_argument("drives", type=Path, nargs="+", metavar="DRIVE", help=_DRIVE)
    survey.add_argument("--out", type=Path, required=True, metavar="DIR", help="where results go")
    survey.add_argument("--map-file", default="", metavar="FILE", help="add to a copy of this one")
    survey.add_argument(
        "--nav-map",
        type=Path,
        metavar="FILE",
        help="your Nav2 map's YAML: align the mask with it, and write a copy without phantom rooms",
    )
    survey.add_argument("--lidar-topic", default="", metavar="TOPIC", help="default: every scan")
    add_topics(survey, "a camera's topics")
    add_settings(
        survey, *_FINDING, *_LOADING, *_READING, *_PLACING, "scan_max_height", kind=CameraSettings
    )

    label = add_command(subparsers, commands.label)
    label.add_argument("drive", type=Path, metavar="DRIVE", help=_DRIVE)
    label.add_argument("--map-file", required=True, metavar="FILE", help="the reviewed map")
    label.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    label.add_argument(
        "--every", type=within(1, 10**6), default=1, metavar="N", help="keep only each Nth frame"
    )
    add_topics(label, "the camera's topics")
    add_settings(label, *_READING, *_PLACING, kind=CameraSettings)

    demo = add_command(subparsers, commands.demo)
    demo.add_argument(
        "--out", type=Path, default=Path("mirror-demo"), metavar="DIR", help="default: %(default)s"
    )
    demo.add_argument("--ros", action="store_true", help="send the clip through the node, over DDS")

    node = add_command(subparsers, commands.node)
    node.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter, whatever the ROS arguments say",
    )
    node.epilog = "Remap topics and give parameter files after --ros-args."

    play = add_command(subparsers, commands.play)
    play.add_argument("input", type=Path, help=_INPUT)
    play.add_argument(
        "--rate", type=within(0.01, 1000.0), help="frames a second; default: 5, or a bag's own pace"
    )
    mode = play.add_mutually_exclusive_group()
    mode.add_argument("--loop", action="store_true", help="start again at the end")
    mode.add_argument(
        "--record",
        type=Path,
        metavar="DIR",
        help="wait for the node's answer to each frame, and write the answers as run would",
    )
    add_topics(play, "a bag's topics")
    play.epilog = "Remap topics with --ros-args -r FROM:=TO."

    bench = add_command(subparsers, commands.bench)
    bench.add_argument(
        "--only",
        action="append",
        choices=["models", "scaling", "map", "node", "lidar", "bags", "memory"],
        help="default: all. memory is the node's run with a growing map, alone",
    )
    bench.add_argument(
        "--frames", type=Path, metavar="DIR", help="real frames with mask/; default: rendered ones"
    )
    bench.add_argument(
        "--seconds", type=within(2.0, 86400.0), default=20.0, help="of each run; default: 20"
    )
    add_settings(bench, "mirror_model", "material_model", *_LOADING)

    models = add_command(subparsers, commands.models)
    models.add_argument("action", nargs="?", choices=["list", "get", "prepare"], default="list")
    doctor = add_command(subparsers, commands.doctor)
    for command in (models, doctor):
        command.add_argument("names", nargs="*", metavar="MODEL", help="default: all installed")
    add_settings(models, *_LOADING)
    doctor.add_argument("--only", choices=["models", "topics"])
    add_topics(doctor, "the camera's topics")
    add_settings(doctor, *_LOADING, *_READING, kind=CameraSettings)
    return parser
