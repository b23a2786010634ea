"""What each command does. A docstring is the command's help."""

from argparse import Namespace
from dataclasses import replace
from typing import Protocol

from mirror_perception import DEMO_BAG, DEMO_CLIP
from mirror_perception.core.errors import InputError
from mirror_perception.core.settings import ASSUMED_RATE, CameraSettings, Settings
from mirror_perception.core.topics import Topics
from mirror_perception.ros import require_ros
from mirror_perception.tools.program import settings_from, topics_from

_FOLDER_RATE = 5.0


class _Summary(Protocol):
    @property
    def is_complete(self) -> bool: ...


def run(options: Namespace) -> int:
    """Process a frame folder, photos or a bag, with no ROS needed."""
    from mirror_perception.recordings.bags import is_bag
    from mirror_perception.tools.run.folder import process_folder

    settings, masks = settings_from(options, CameraSettings), options.masks
    if not is_bag(options.input):
        is_video = options.sequence or options.rate or settings.map_file
        rate = (options.rate or ASSUMED_RATE) if is_video else None
        return _finish(process_folder(options.input, options.out, settings, masks, rate))
    if masks:
        raise InputError("--masks are matched to frames by name, and a bag's frames have none")
    from mirror_perception.tools.run.bag import process_bag

    choices = topics_from(options), options.namespace, options.outputs
    return _finish(process_bag(options.input, options.out, settings, *choices))


def survey(options: Namespace) -> int:
    """Make a map file, a keep-out mask and a page to review them, from bags or frame folders."""
    from mirror_perception.tools.survey import command

    settings = replace(settings_from(options, CameraSettings), material_model="none")
    named = topics_from(options)
    return _finish(command.survey(options.drives, options.out, settings, named, options.nav_map))


def label(options: Namespace) -> int:
    """Write a drive as a frame folder whose masks come from a map file, to train on."""
    from mirror_perception.tools import label

    settings, named = settings_from(options, CameraSettings), topics_from(options)
    return _finish(label.label(options.drive, options.out, settings, named, options.every))


def demo(options: Namespace) -> int:
    """Run the default model on a rendered clip, and survey a rendered building."""
    from mirror_perception.tools.run.folder import process_folder
    from mirror_perception.tools.survey.command import survey

    if options.ros:
        require_ros()
        from mirror_perception.tools.play.demo import through_node

        clip = through_node(DEMO_CLIP, options.out)
    else:
        clip = process_folder(DEMO_CLIP, options.out, CameraSettings(), rate=_FOLDER_RATE)
    settings = CameraSettings(material_model="none")
    building = survey([DEMO_BAG], options.out / "survey", settings, Topics())
    return _finish(clip) | _finish(building)


def node(options: Namespace) -> None:
    """Start the ROS 2 node."""
    require_ros()
    from mirror_perception.ros.node import serve

    serve(options.ros_arguments, options.set)


def play(options: Namespace) -> int:
    """Publish a frame folder or a bag as a camera would."""
    require_ros()
    from mirror_perception.recordings.bags import is_bag
    from mirror_perception.tools.play import bag, folder, recorder

    source, rate, arguments = options.input, options.rate, options.ros_arguments
    if is_bag(source):
        if options.record:
            raise InputError("--record takes a frame folder; `run` writes the results for a bag")
        bag.play_bag(source, topics_from(options), rate, options.loop, arguments)
        return 0
    if options.record:
        return _finish(recorder.record_node(source, options.record, arguments))
    return int(folder.play(source, rate or _FOLDER_RATE, options.loop, arguments) > 0)


def models(options: Namespace) -> None:
    """List the models, get the backbone of large, or build the engines that first use would."""
    from mirror_perception.tools.models import get_models, list_models, prepare_models

    if options.action == "list":
        list_models(options.names)
    elif options.action == "get":
        get_models(options.names, settings_from(options, Settings))
    else:
        prepare_models(options.names, settings_from(options, Settings))


def doctor(options: Namespace) -> int:
    """Prove each model on each usable backend, look at the live topics, and say what to change."""
    from mirror_perception.tools.doctor.machine import examine_models, examine_ros

    settings, healthy = settings_from(options, CameraSettings), True
    if options.only != "topics":
        healthy = examine_models(options.names, settings)
    if options.only != "models":
        healthy &= examine_ros(topics_from(options), settings)
    return int(not healthy)


def bench(options: Namespace) -> None:
    """Measure speed and memory: each model and backend, the reference, and the node over DDS."""
    from mirror_perception.tools.bench import report

    parts = options.only or report.PARTS
    report.bench(parts, settings_from(options, Settings), options.seconds, options.frames)


def _finish(summary: _Summary) -> int:
    print(summary)
    return int(not summary.is_complete)
