"""What each command does. A docstring is the command's help."""

from argparse import Namespace
from typing import TYPE_CHECKING

from mirror_perception import DEMO_CLIP
from mirror_perception.cli.program import settings_from
from mirror_perception.ros import require_ros
from mirror_perception.settings import Settings

if TYPE_CHECKING:
    from mirror_perception.recordings.results import Summary


def run(options: Namespace) -> int:
    """Process a frame folder, with no ROS needed."""
    from mirror_perception.recordings.offline import process_folder

    settings, masks = settings_from(options), options.masks
    return _finish(process_folder(options.input, options.out, settings, masks, options.sequence))


def demo(options: Namespace) -> int:
    """Run the default model on a short rendered clip, and write a report."""
    if not options.ros:
        from mirror_perception.recordings.offline import process_folder

        return _finish(process_folder(DEMO_CLIP, options.out, Settings(), sequence=True))
    require_ros()
    from mirror_perception.ros.demo import through_node

    return _finish(through_node(DEMO_CLIP, options.out))


def node(options: Namespace) -> None:
    """Start the ROS 2 node."""
    require_ros()
    from mirror_perception.ros.node import serve

    serve(options.ros_arguments)


def play(options: Namespace) -> int:
    """Publish a frame folder as a camera would."""
    require_ros()
    from mirror_perception.ros import player, recorder

    if options.record:
        return _finish(recorder.record_node(options.input, options.record, options.ros_arguments))
    return int(player.play(options.input, options.rate, options.loop, options.ros_arguments) > 0)


def models(options: Namespace) -> None:
    """List the models, or prepare them: download, assemble and build all that first use would."""
    from mirror_perception.cli.models import list_models, prepare_models

    if options.action == "list":
        list_models(options.names)
    else:
        prepare_models(options.names, settings_from(options))


def doctor(options: Namespace) -> int:
    """Run each model on each usable backend, compare the results, and name what is missing."""
    from mirror_perception.cli.doctor import examine

    return int(not examine(options.names, settings_from(options)))


def bench(options: Namespace) -> None:
    """Measure speed and memory: each model and backend, the reference, and the node over DDS."""
    from mirror_perception.benchmark import report

    parts = options.only or report.PARTS
    report.bench(parts, settings_from(options), options.seconds)


def _finish(summary: "Summary") -> int:
    print(summary)
    return int(summary.dropped > 0)
