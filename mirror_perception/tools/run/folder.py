"""Runs the pipeline over a frame folder."""

from pathlib import Path

from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import Settings
from mirror_perception.correction.result import Result
from mirror_perception.mapping.tracker import Tracker
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder, Layer
from mirror_perception.recordings.images import read_mask
from mirror_perception.tools.run.destination import check_destination
from mirror_perception.tools.run.results import Summary, record


def process_folder(
    source: Path, out: Path, settings: Settings, masks: Path | None = None, sequence: bool = False
) -> Summary:
    """`masks` is a folder of mirror masks that stand in for the network's. A `sequence` is a
    video, through which mirrors are tracked."""
    folder = FrameFolder(source, settings.depth_scale)
    given, others = (Layer(masks), [masks]) if masks else (None, [])
    # Before the model is prepared, which can take a while.
    check_destination(out, [source, *others])
    pipeline = Pipeline(settings, find_mirrors=given is None)
    tracker = Tracker() if sequence else None

    def process(name: str, frame: Frame) -> Result:
        mask = read_mask(given[name]) if given else None
        return pipeline.process(frame, mask=mask, tracker=tracker)

    parts = ["Masks were given."] if given else []
    parts += ["Mirrors were tracked from frame to frame."] if sequence else []
    parts += [f"{output.title()} model: {use}." for output, use in pipeline.segmenter.uses.items()]
    return record(folder, process, out, " ".join(parts), others)
