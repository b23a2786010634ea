"""Runs the pipeline over a frame folder."""

from dataclasses import replace
from pathlib import Path

from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import CameraSettings
from mirror_perception.correction.result import Result
from mirror_perception.detection.depth_monitor import check_unit
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder, Layer
from mirror_perception.recordings.images import read_mask
from mirror_perception.recordings.poses import POSES, read_poses
from mirror_perception.tools.run.results import Summary, checked_destination, record
from mirror_perception.tools.run.surfaces import starting_map


def process_folder(
    source: Path,
    out: Path,
    settings: CameraSettings,
    masks: Path | None = None,
    rate: float | None = None,
) -> Summary:
    """`masks` is a folder of mirror masks that stand in for the network's. With a `rate`, in frames
    a second, the folder is a video, and its mirrors go into one map."""
    folder = FrameFolder(source, settings.depth_scale)
    given, others = (Layer(masks), [masks]) if masks else (None, [])
    # Before the model is prepared, which can take a while.
    destination = checked_destination(out, [source, *others])
    if masks is None:
        settings.require_source_of_surfaces()
    surface_map, poses = starting_map(settings) if rate else None, {}
    if surface_map and settings.world_frame != "none" and (source / POSES).exists():
        listed = read_poses(source / POSES, len(folder.names), surface_map.frame)
        poses = dict(zip(folder.names, listed, strict=True))
    if settings.map_file and not poses:
        raise InputError(f"{settings.map_file} cannot be placed without {source / POSES}")
    pipeline = Pipeline(replace(settings, mirror_model="none") if masks else settings, surface_map)
    stamps = {name: number / (rate or 1) for number, name in enumerate(folder.names)}

    def process(name: str, frame: Frame) -> Result:
        if frame.depth and not surface_map:
            check_unit(frame.depth)
        frame = replace(frame, stamp=stamps[name], pose=poses.get(name))
        return pipeline.process(frame, mask=read_mask(given[name]) if given else None)

    parts = ["Masks were given."] if given else []
    if surface_map:
        parts += [
            f"Mirrors were kept in a map, with poses from {POSES if poses else 'the images'}."
        ]
    parts += [f"{output.title()} model: {use}." for output, use in pipeline.segmenter.uses.items()]
    return record(folder, process, destination, " ".join(parts))
