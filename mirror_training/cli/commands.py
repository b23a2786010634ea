"""What each command does. A docstring is the command's help."""

import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from tqdm import tqdm

from mirror_perception.core.errors import InputError, MirrorPerceptionError
from mirror_perception.core.files import new_folder, require_unused
from mirror_perception.core.settings import Settings
from mirror_perception.inference.models.store import installed_folder
from mirror_perception.recordings.folder import color_folder
from mirror_perception.tools.program import settings_from
from mirror_training.training.plan import NETWORK_OPTIONS, Plan, make_plan


def import_(options: Namespace) -> None:
    """Install a paper's released weights as a model."""
    _require("torch", "onnxscript")
    from mirror_perception.tools.models import describe
    from mirror_training.checkpoint import FILE_NAME
    from mirror_training.export.folders import installing, write_model
    from mirror_training.export.samples import read_samples
    from mirror_training.importing.dms46 import write_dms46
    from mirror_training.importing.download import download
    from mirror_training.importing.mirrornet import read_mirrornet

    samples = read_samples(options.frames)
    with installing(options.network) as out, tempfile.TemporaryDirectory() as scratch:
        if options.network == "mirrornet":
            checkpoint = read_mirrornet(options.file)
            checkpoint.save(out / FILE_NAME)
            manifest = write_model(checkpoint, samples, out)
        else:
            fetched = Path(scratch) / "dms46_v1.zip"
            file = options.file or download(options.url, options.sha256, fetched)
            manifest = write_dms46(file, samples, out)
    print(f"Installed {installed_folder(options.network)}\n{describe(manifest)}")
    if not manifest.checks["demo"].passed:
        print(f"auto will not take {manifest.name}; it runs only when named.")


def train(options: Namespace) -> None:
    """Train a network on labelled folders, or on what other models make of unlabelled ones."""
    _require("torch", "accelerate", "tensorboard")
    import torch

    from mirror_training.datasets.labelled import held_out_split, open_source
    from mirror_training.training import loop

    names = [*(item.name for item in fields(Plan) if item.name != "arguments"), *NETWORK_OPTIONS]
    plan = make_plan(**{name: getattr(options, name) for name in names})
    sources = [open_source(path, unlabelled=bool(plan.teachers)) for path in options.data]
    held_out = options.validate
    job = loop.Job(
        options.out,
        options.resume,
        held_out and open_source(held_out, held_out_split(held_out, "validation")),
        options.save_every,
        4 * torch.cuda.is_available() if options.workers is None else options.workers,
        options.backbone_folder,
    )
    loop.train(plan, sources, job)


def evaluate(options: Namespace) -> None:
    """Score a model, or results that were written earlier, against labels."""
    from mirror_training.datasets.labelled import held_out_split
    from mirror_training.evaluation import conditions, frames, photos, sequences, tables

    settings, data = settings_from(options, Settings), options.data
    split = options.split or held_out_split(data, "test")
    condition: conditions.Condition | None = conditions.close_up if options.close_ups else None
    condition = conditions.with_holes_of(options.holes) if options.holes else condition
    condition = conditions.with_borders() if options.borders else condition
    of_frames = "--results, --close-ups, --holes or --borders"
    if options.sequence:
        if options.results or condition:
            raise InputError(f"--sequence does not go with {of_frames}")
        scores = sequences.evaluate_sequences(data, settings, options.masks)
    elif not (data / "images").is_dir():
        folder = data if color_folder(data) or not (data / split).is_dir() else data / split
        scores = frames.evaluate_frames(
            folder, settings, options.results, options.masks, condition, by_kind=options.by_kind
        )
    elif options.results or options.masks or condition:
        raise InputError(f"material photos do not go with --masks, {of_frames}")
    else:
        scores = photos.evaluate_photos(data, split, settings)
    print(tables.aligned(scores))


def export(options: Namespace) -> None:
    """Turn a checkpoint into a model folder, with each precision checked against PyTorch."""
    _require("torch", "onnxscript")
    from mirror_perception.inference.backends.engines import polygraphy
    from mirror_perception.inference.models.model import Model
    from mirror_perception.tools.models import describe, prepare_engine
    from mirror_training.checkpoint import FILE_NAME, Checkpoint
    from mirror_training.export.blending import blended
    from mirror_training.export.folders import installing, write_model
    from mirror_training.export.glass import with_glass_threshold, with_levelled_glass
    from mirror_training.export.samples import read_samples

    if options.engine:
        polygraphy()
    source = Path(options.source)
    source = source if source.exists() else installed_folder(options.source)
    if not source.exists():
        raise InputError(f"{options.source} is neither a training run nor an installed model")
    checkpoint = Checkpoint.load(source, options.backbone_folder)
    for earlier, share in options.blend:
        checkpoint = blended(checkpoint, Checkpoint.load(earlier, options.backbone_folder), share)
    if options.glass_threshold:
        checkpoint = with_glass_threshold(checkpoint, options.glass_threshold)
    trained_in = list(map(Path, (checkpoint.training or {}).get("folders", ())))
    samples = read_samples(options.frames, trained_in)
    if options.level_glass:
        checkpoint = with_levelled_glass(checkpoint, samples.calibration)
    checkpoint = replace(checkpoint, terms=options.terms or checkpoint.terms, training=None)
    target = options.out or installed_folder(checkpoint.network)
    with new_folder(target) if options.out else installing(checkpoint.network, source) as out:
        if not options.out:
            checkpoint.save(out / FILE_NAME)
        manifest = write_model(checkpoint, samples, out, options.backbone_folder)
    print(f"Model: {target}\n{describe(manifest)}")
    if options.engine:
        print(f"Engine: {prepare_engine(Model(target))}")


def render(options: Namespace) -> None:
    """Render rooms with mirrors as a labelled frame folder."""
    _require("mitsuba")
    from mirror_training.scenes import clips
    from mirror_training.scenes.building import ROUTES, building_shots, write_building_bag
    from mirror_training.scenes.cases import case_shots
    from mirror_training.scenes.render import pinhole
    from mirror_training.scenes.robot_views import robot_shots
    from mirror_training.scenes.tour import tour_shots
    from mirror_training.scenes.walks import walk_shots

    camera = pinhole(options.width, options.height, options.field_of_view)
    sources: dict[str, Callable[..., Iterator[clips.Shot]]] = {
        "random": clips.random_shots,
        "demo": clips.demo_shots,
        "cases": case_shots,
        "walks": walk_shots,
        "robot": robot_shots,
        "tour": tour_shots,
        **{drive: partial(building_shots, drive) for drive in ROUTES},
    }
    shots = sources[options.scene](camera, options.count, options.samples, options.seed)
    require_unused(options.out)
    clips.write_clip(options.out, camera, tqdm(shots, "Rendering", options.count, unit="view"))
    if options.scene in ROUTES:
        write_building_bag(options.out, options.scene, options.count, options.seed)


def cut(options: Namespace) -> None:
    """Make the flat things of real rooms read as mirrors, for fit and evaluate."""
    from mirror_training.datasets.flat_surfaces import cut_surfaces

    print(f"{cut_surfaces(options.data, options.out)} surfaces in {options.out}")


def fit(options: Namespace) -> None:
    """Fit the weights that choose a mirror's plane and give its confidence."""
    _require("torch")
    from mirror_training.training.plane_weights import fit_weights

    print(fit_weights(options.data, options.out))


def fit_classifier(options: Namespace) -> None:
    """Fit the map's classifier, which tells mirrors from glass, openings and solid things."""
    _require("torch", "mitsuba", "embreex")
    from mirror_training.evaluation import tables
    from mirror_training.training import classifier_weights

    scores = classifier_weights.fit_classifier(options.data, options.buildings, options.out)
    print(tables.aligned(scores))


def _require(*modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MirrorPerceptionError(
            f"this command needs {', '.join(missing)}; in a clone of the project, run "
            '`make setup EXTRAS=training` or `pip install ".[training]"`'
        )
