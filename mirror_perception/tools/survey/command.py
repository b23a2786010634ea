"""From drives to a map file, a keep-out mask and a review page."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tqdm.contrib.logging import logging_redirect_tqdm

from mirror_perception.core.errors import InputError
from mirror_perception.core.settings import CameraSettings
from mirror_perception.core.topics import Topics
from mirror_perception.correction.keepout import keepout_grid
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.mapping.barrier import barriers_of
from mirror_perception.mapping.map_format import Document, parse_map, read_map
from mirror_perception.mapping.map_text import new_map_text, with_credit
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.bags import is_bag
from mirror_perception.recordings.bags.reading import open_bag
from mirror_perception.recordings.nav_map import NavMap
from mirror_perception.survey.bag_drive import BagDrive
from mirror_perception.survey.drive import Drive
from mirror_perception.survey.findings import Finding, Verdict, find_mirrors
from mirror_perception.survey.floor_map import FloorMap
from mirror_perception.survey.folder_drive import FolderDrive
from mirror_perception.survey.merging import merged
from mirror_perception.survey.rays import RayBundle
from mirror_perception.survey.recording import Recording
from mirror_perception.tools.destination import Destination
from mirror_perception.tools.survey import notes
from mirror_perception.tools.survey.page import review_page

MAP, PAGE = "map.yaml", "report.html"
_FILES = MAP, PAGE, "keepout.yaml", "keepout.pgm", "nav_map.yaml", "nav_map.pgm"
_LEAST_AGREEMENT = 0.5


@dataclass(frozen=True)
class SurveySummary:
    out: Path
    findings: Sequence[Finding]
    notes: Sequence[str]
    is_complete: bool

    def __str__(self) -> str:
        found, doubtful, rejected = (sum(f.verdict is v for f in self.findings) for v in Verdict)
        counts = f"Mirrors: {found} found, {doubtful} doubtful, {rejected} rejected"
        files = f"Map: {self.out.resolve() / MAP}", f"Review: {self.out.resolve() / PAGE}"
        return "\n".join([*self.notes, counts, *files])


def survey(
    sources: Sequence[Path],
    out: Path,
    settings: CameraSettings,
    named: Topics,
    nav_map_file: Path | None = None,
) -> SurveySummary:
    map_file = Path(settings.map_file).expanduser() if settings.map_file else None
    earlier = map_file and read_map(map_file)
    if map_file and earlier:
        earlier.require_frame(settings.named_frame, map_file)
    world = earlier.frame if earlier else settings.named_frame or "map"
    nav_map = NavMap.read(nav_map_file) if nav_map_file else None
    inputs = *sources, map_file, nav_map_file, nav_map.picture if nav_map else None
    destination = Destination(out, _FILES, [path for path in inputs if path])
    destination.check()
    with ExitStack() as stack, logging_redirect_tqdm():
        drives = _drives(stack, sources, out, settings, named, world)
        _require_one_frame(drives, world if earlier or nav_map else None)
        pipeline = Pipeline(settings, segmenter=Segmenter(settings, is_survey=True))
        staging = stack.enter_context(destination.staged())
        spool = stack.enter_context(tempfile.TemporaryFile(buffering=0, dir=staging))
        recording = Recording(spool, pipeline)
        for drive in drives:
            recording.add(drive)
        earlier = earlier or parse_map(new_map_text(drives[0].frame), out / MAP)
        findings = find_mirrors(recording, earlier)
        text = merged(earlier, findings)
        if network := pipeline.segmenter.networks.get("mirror"):
            text = with_credit(text, f"{network.manifest.name}. {network.manifest.terms}")
        document = parse_map(text, out / MAP)
        lines = _write(staging, recording, document, findings, nav_map, settings)
    is_complete = not any(drive.dropped or drive.is_damaged for drive in drives)
    return SurveySummary(out, findings, lines, is_complete)


def _drives(
    stack: ExitStack,
    paths: Sequence[Path],
    out: Path,
    settings: CameraSettings,
    named: Topics,
    world: str,
) -> list[Drive]:
    drives: list[Drive] = []
    for path in {path.resolve(): path for path in paths}.values():
        if not is_bag(path):
            drives.append(FolderDrive(path, settings, world))
            continue
        bag = stack.enter_context(open_bag(path, out.resolve().parent))
        lidars = bag.lidar_topics(settings.lidar_topic)
        for number, topics in enumerate(bag.cameras(named)):
            drives.append(BagDrive(bag, topics, settings, world, lidars * (number == 0)))
    return drives


def _require_one_frame(drives: Sequence[Drive], wanted: str | None) -> None:
    """Only one bag's cameras share its odometry, and no two share motion from the images."""
    several_bags = len({drive.source for drive in drives}) > 1
    for drive in drives:
        is_own = (drive.is_odometry and several_bags) or (not drive.has_poses and len(drives) > 1)
        if is_own or drive.frame != (wanted or drives[0].frame):
            raise InputError(
                f"{drive.name} has poses in {drive.frame!r} only, so it cannot be aligned with a "
                "map or another drive. Record /tf and /tf_static while SLAM or AMCL runs, "
                "or give a frame folder its poses.txt"
            )


def _write(
    out: Path,
    recording: Recording,
    document: Document,
    findings: Sequence[Finding],
    nav_map: NavMap | None,
    settings: CameraSettings,
) -> list[str]:
    """Returns the notes."""
    barriers, height = barriers_of(SurfaceMap.of(document).store), settings.scan_max_height
    bundles = recording.sweeps or [
        RayBundle.of_keyframe(recording.spool, k) for k in recording.keyframes
    ]
    floor = FloorMap.of(bundles, barriers, nav_map.layout if nav_map else None)
    sensor = "lidar" if recording.sweeps else "camera"
    plans = {f"Raw {sensor}": floor.raw, f"Corrected {sensor}": floor.corrected}
    if nav_map is not None:
        if (agreement := floor.agreement(nav_map.cells)) < _LEAST_AGREEMENT:
            raise InputError(
                f"only {agreement:.0%} of the walls that were seen are in {nav_map.picture}; "
                "the bag must be recorded while that map is made, or while AMCL runs on it"
            )
        cleaned = floor.cleaned(nav_map.cells, barriers, recording.path, height)
        NavMap(floor.layout, cleaned).write(out / "nav_map.yaml")
        plans = {"Your map": nav_map.cells, "Your map, corrected": cleaned} | plans
    NavMap(*keepout_grid(barriers, height, floor.layout)).write(out / "keepout.yaml")
    (out / MAP).write_bytes(document.text.encode())
    lines = notes.about(recording)
    pictures = {title: NavMap(floor.layout, cells) for title, cells in plans.items()}
    page = review_page(recording, document, findings, pictures, lines)
    (out / PAGE).write_text(page, encoding="utf-8", errors="replace")
    return lines
