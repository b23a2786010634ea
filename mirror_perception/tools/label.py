"""From a drive and its reviewed map to a frame folder with masks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm.contrib.logging import logging_redirect_tqdm

from mirror_perception.core.depth import millimetres
from mirror_perception.core.errors import InputError
from mirror_perception.core.files import new_folder, require_unused
from mirror_perception.core.settings import CameraSettings
from mirror_perception.core.topics import Topics
from mirror_perception.mapping.map_format import read_map
from mirror_perception.mapping.map_text import credits_in
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.recordings.bags import is_bag
from mirror_perception.recordings.bags.reading import open_bag
from mirror_perception.recordings.calibration import write_calibration
from mirror_perception.recordings.folder import TERMS
from mirror_perception.recordings.images import write_image
from mirror_perception.recordings.poses import POSES
from mirror_perception.survey.bag_drive import BagDrive
from mirror_perception.survey.drive import Drive, Moment
from mirror_perception.survey.folder_drive import FolderDrive
from mirror_perception.survey.labelling import surface_masks

_OWN = "Recorded by the user, who sets their terms.\n"


@dataclass
class LabelSummary:
    out: Path
    frames: int = 0
    with_mirrors: int = 0
    dropped: int = 0
    unplaced: int = 0
    is_damaged: bool = False

    @property
    def is_complete(self) -> bool:
        return not self.dropped and not self.is_damaged

    def __str__(self) -> str:
        left_out = {"dropped": self.dropped, "left out for lack of a pose": self.unplaced}
        rest = "".join(f", {count} {name}" for name, count in left_out.items() if count)
        counts = f"{self.frames} frames, {self.with_mirrors} with a mirror{rest}"
        return f"{counts}\nFrames: {self.out.resolve()}"


def label(
    source: Path, out: Path, settings: CameraSettings, named: Topics, every: int = 1
) -> LabelSummary:
    require_unused(out)
    document = read_map(path := Path(settings.map_file).expanduser())
    document.require_frame(settings.named_frame, path)
    surfaces, summary = SurfaceMap.of(document), LabelSummary(out)
    index = surfaces.store.index(surfaces.frame)
    if not any(each.is_solid for each in index.surfaces):
        raise InputError(
            f"{settings.map_file} has no mirror or glass, so every mask would be empty"
        )
    with _opened(source, out, settings, named, surfaces.frame) as drive, logging_redirect_tqdm():
        if drive.frame != surfaces.frame:
            raise InputError(
                f"{settings.map_file} is in the frame {surfaces.frame!r}, but {source} has poses "
                f"in {drive.frame!r} only"
            )
        # A loop closure corrects the poses before it, so all of them are read first.
        for _ in drive.read("Poses"):
            pass
        with new_folder(out) as staging, (staging / POSES).open("w") as poses:
            moments = (each for each in drive.read("Masks") if isinstance(each, Moment))
            camera = None
            for number, moment in enumerate(moments):
                if number % every or (frame := drive.decoded(moment)) is None:
                    continue
                assert frame.depth is not None
                if (camera := camera or frame.camera) != frame.camera:
                    moment.drop(InputError("a folder has one camera, and this one differs"))
                    continue
                pose = drive.placed(moment.time, moment.pose)
                mask, glass = surface_masks(frame, pose, index)
                images = {"depth": millimetres(frame.depth.metres), "mask": mask}
                # An empty file would say that the frame shows no glass, which the map cannot know.
                if glass.any():
                    images["glass"] = glass
                write_image(staging / "image" / f"{number:06d}.jpg", frame.color)
                for layer, image in images.items():
                    write_image(staging / layer / f"{number:06d}.png", image)
                np.savetxt(poses, pose[:3].reshape(1, -1), fmt="%.6f")
                summary.frames += 1
                summary.with_mirrors += bool(mask.any())
            assert camera is not None
            write_calibration(staging / "camera.yaml", camera)
            helpers = (f"Its masks were made with {each}\n" for each in credits_in(document.text))
            (staging / TERMS).write_text("".join([_terms_of(source), *helpers]), encoding="utf-8")
        summary.dropped, summary.unplaced = drive.dropped, drive.unplaced
        summary.is_damaged = drive.is_damaged
    return summary


@contextmanager
def _opened(
    source: Path, out: Path, settings: CameraSettings, named: Topics, world: str
) -> Iterator[Drive]:
    if is_bag(source):
        with open_bag(source, out.resolve().parent) as bag:
            yield BagDrive(bag, bag.camera_topics(named), settings, world)
    else:
        yield FolderDrive(source, settings, world)


def _terms_of(source: Path) -> str:
    if (source / TERMS).is_file():
        return (source / TERMS).read_text("utf-8-sig", "replace").rstrip() + "\n"
    return _OWN
