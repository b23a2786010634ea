"""What each command does. A docstring is the command's help."""

import json
from argparse import Namespace
from importlib.util import find_spec

from tqdm import tqdm

from mirror_perception.cli.program import settings_from
from mirror_perception.errors import InputError, MirrorPerceptionError
from mirror_perception.files import new_folder, require_unused


def train(options: Namespace) -> None:
    """Train a network on labelled folders."""
    _require("torch")
    import torch

    from mirror_training.checkpoint import FILE_NAME, Checkpoint
    from mirror_training.datasets.labelled import open_source
    from mirror_training.training.compact_recipe import CompactRecipe
    from mirror_training.training.loop import fit

    sources = [open_source(path) for path in options.data]
    with new_folder(options.out) as out:
        torch.manual_seed(options.seed)
        recipe = CompactRecipe(sources, options.backbone_folder)
        schedule = options.steps, options.batch_size, options.seed
        history = fit(recipe, *schedule, mixed_precision=options.mixed_precision)
        origin = "Trained by mirror-training for {} steps of {} (seed {}) on ".format(*schedule)
        origin += ", ".join(source.description for source in sources) + "."
        weights = recipe.network.state_dict()
        Checkpoint(recipe.name, recipe.arguments, weights, origin).save(out / FILE_NAME)
        (out / "losses.jsonl").write_text("".join(json.dumps(line) + "\n" for line in history))
    print(f"Checkpoint: {options.out / FILE_NAME}")


def evaluate(options: Namespace) -> None:
    """Score a model, or results that were written earlier, against labels."""
    from mirror_training.evaluation import frames, photos

    settings = settings_from(options)
    if not (options.data / "labels" / options.split).is_dir():
        scores = frames.evaluate_frames(options.data, settings, options.results, options.masks)
    elif options.results or options.masks:
        raise InputError("--results and --masks are for frame folders, not material photos")
    else:
        scores = photos.evaluate_photos(options.data, options.split, settings)
    width = max(map(len, scores))
    print(*(f"{name:<{width}}  {value}" for name, value in scores.items()), sep="\n")


def export(options: Namespace) -> None:
    """Turn a checkpoint into a model folder."""
    _require("torch")
    from mirror_training import export as exporter
    from mirror_training.checkpoint import Checkpoint

    require_unused(options.out)
    checkpoint = Checkpoint.load(options.checkpoint)
    if options.heads_only:
        exporter.export_heads(checkpoint, options.out, options.terms)
    else:
        exporter.export(checkpoint, options.out, options.terms, options.backbone_folder)
    print(f"Model: {options.out}")


def render(options: Namespace) -> None:
    """Render rooms with mirrors as a labelled frame folder."""
    _require("mitsuba")
    from mirror_training.scenes import clips
    from mirror_training.scenes.render import pinhole

    camera = pinhole(options.width, options.height, field_of_view=62)
    source = clips.demo_shots if options.scene == "demo" else clips.random_shots
    shots = source(camera, options.count, options.samples, options.seed)
    require_unused(options.out)
    clips.write_clip(options.out, camera, tqdm(shots, "Rendering", options.count, unit="view"))


def _require(module: str) -> None:
    if find_spec(module) is None:
        raise MirrorPerceptionError(
            f"this command needs {module}; in a clone of the project, run "
            '`make setup EXTRAS=training` or `pip install ".[training]"`'
        )
