"""What each command does. A docstring is the command's help."""

import tempfile
from argparse import Namespace
from dataclasses import fields, replace
from importlib.util import find_spec
from pathlib import Path

from tqdm import tqdm

from mirror_perception.cli.program import settings_from
from mirror_perception.errors import InputError, MirrorPerceptionError
from mirror_perception.files import new_folder, require_unused
from mirror_perception.segmentation.store import installed_folder
from mirror_perception.settings import Settings
from mirror_training.training.plan import NETWORK_OPTIONS, Plan, make_plan


def import_(options: Namespace) -> None:
    """Install a paper's released weights as a model."""
    _require("torch", "onnxscript")
    from mirror_perception.cli.models import describe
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
    """Train a network on labelled folders, by its paper's recipe."""
    _require("torch", "accelerate", "tensorboard")
    import torch

    from mirror_training.datasets.labelled import held_out_split, open_source
    from mirror_training.training import loop

    names = [*(item.name for item in fields(Plan) if item.name != "arguments"), *NETWORK_OPTIONS]
    plan = make_plan(**{name: getattr(options, name) for name in names})
    sources, held_out = [open_source(path) for path in options.data], options.validate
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
    from mirror_training.evaluation import conditions, frames, photos, sequences

    settings, data = settings_from(options, Settings), options.data
    split = options.split or held_out_split(data, "test")
    if options.sequence:
        if options.results or options.close_ups or options.holes:
            raise InputError("--sequence does not go with --results, --close-ups or --holes")
        scores = sequences.evaluate_sequences(data, settings, options.masks)
    elif not (data / "images").is_dir():
        folder = data if (data / "image").is_dir() or not (data / split).is_dir() else data / split
        condition: conditions.Condition | None = conditions.close_up if options.close_ups else None
        condition = conditions.with_holes_of(options.holes) if options.holes else condition
        scores = frames.evaluate_frames(folder, settings, options.results, options.masks, condition)
    elif options.results or options.masks or options.close_ups or options.holes:
        raise InputError(
            "--results, --masks, --close-ups and --holes are for frame folders, not material photos"
        )
    else:
        scores = photos.evaluate_photos(data, split, settings)
    width = max(map(len, scores))
    print(*(f"{name:<{width}}  {value}" for name, value in scores.items()), sep="\n")


def export(options: Namespace) -> None:
    """Turn a checkpoint into a model folder, with each precision checked against PyTorch."""
    _require("torch", "onnxscript")
    from mirror_perception.backends.engines import polygraphy
    from mirror_perception.cli.models import describe, prepare_engine
    from mirror_perception.segmentation.manifest import FILE_NAME as MANIFEST
    from mirror_perception.segmentation.model import Model
    from mirror_training.checkpoint import FILE_NAME, Checkpoint
    from mirror_training.export.folders import installing, write_model
    from mirror_training.export.samples import read_samples

    if options.engine:
        polygraphy()
    source = Path(options.source)
    source = source if source.exists() else installed_folder(options.source)
    if not source.exists():
        raise InputError(f"{options.source} is neither a training run nor an installed model")
    if (source / MANIFEST).exists() and not (source / FILE_NAME).exists():
        raise InputError(f"{source} is a finished model with no checkpoint; copy it as it is")
    checkpoint, samples = Checkpoint.load(source), read_samples(options.frames)
    checkpoint = replace(checkpoint, terms=options.terms or checkpoint.terms, training=None)
    target = options.out or installed_folder(checkpoint.network)
    with new_folder(target) if options.out else installing(checkpoint.network, source) as out:
        if not options.out:
            checkpoint.save(out / FILE_NAME)
        elif options.heads_only:
            # Only fine-tuning starts from these, and half the size is enough for that.
            halved = {
                k: v.half() if v.is_floating_point() else v for k, v in checkpoint.weights.items()
            }
            replace(checkpoint, weights=halved).save(out / FILE_NAME)
        manifest = write_model(
            checkpoint,
            samples,
            out,
            heads_only=options.heads_only,
            backbone_folder=options.backbone_folder,
        )
    print(f"Model: {target}\n{describe(manifest)}")
    if options.engine:
        print(f"Engine: {prepare_engine(Model(target, str(options.backbone_folder or '')))}")


def render(options: Namespace) -> None:
    """Render rooms with mirrors as a labelled frame folder."""
    _require("mitsuba")
    from mirror_training.scenes import clips
    from mirror_training.scenes.cases import case_shots
    from mirror_training.scenes.render import pinhole
    from mirror_training.scenes.walks import walk_shots

    camera = pinhole(options.width, options.height, field_of_view=62)
    sources = {
        "random": clips.random_shots,
        "demo": clips.demo_shots,
        "cases": case_shots,
        "walks": walk_shots,
    }
    shots = sources[options.scene](camera, options.count, options.samples, options.seed)
    require_unused(options.out)
    clips.write_clip(options.out, camera, tqdm(shots, "Rendering", options.count, unit="view"))


def _require(*modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MirrorPerceptionError(
            f"this command needs {', '.join(missing)}; in a clone of the project, run "
            '`make setup EXTRAS=training` or `pip install ".[training]"`'
        )
