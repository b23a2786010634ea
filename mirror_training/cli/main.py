"""The commands and their options."""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Sequence
from pathlib import Path

from mirror_perception import __version__
from mirror_perception.tools.program import add_command, add_settings, execute, within
from mirror_training.cli import commands
from mirror_training.importing.releases import DMS46_URL, DMS46_ZIP_SHA256
from mirror_training.training.plan import DEFAULTS

_DEFAULT = "default: %(default)s"


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    return execute(parser.prog, parser.parse_args(arguments))


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "mirror-training", description="Imports, trains, evaluates and exports the models."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    _import_options(add_command(subparsers, commands.import_))
    _train_options(add_command(subparsers, commands.train))
    _evaluate_options(add_command(subparsers, commands.evaluate))
    _export_options(add_command(subparsers, commands.export))
    _render_options(add_command(subparsers, commands.render))
    cut = add_command(subparsers, commands.cut)
    cut.add_argument("data", type=Path, help="a frame folder with depth/ and objects/")
    cut.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    fit = add_command(subparsers, commands.fit)
    fit.add_argument("data", type=Path, nargs="+", help="frame folders with mask/ and truth/")
    fit.add_argument("--out", type=Path, required=True, metavar="FILE", help="as data/fitting.json")
    classifier = add_command(subparsers, commands.fit_classifier)
    classifier.add_argument("data", type=Path, nargs="*", help="frame folders with depth and mask/")
    classifier.add_argument("--buildings", type=within(5, 10_000), default=100, help=_DEFAULT)
    classifier.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="as data/classifier.json"
    )
    return parser


def _import_options(parser: ArgumentParser) -> None:
    networks = parser.add_subparsers(dest="network", required=True)
    mirrornet = networks.add_parser("mirrornet", help="the authors' checkpoint")
    mirrornet.add_argument(
        "file",
        type=Path,
        help="MirrorNet.pth, from https://mhaiyang.github.io/ICCV2019_MirrorNet/index.html",
    )
    dms46 = networks.add_parser("dms46", help="Apple's release")
    dms46.add_argument(
        "file", type=Path, nargs="?", help="the zip or its module; default: download"
    )
    dms46.add_argument("--url", default=DMS46_URL, help=_DEFAULT)
    dms46.add_argument("--sha256", default=DMS46_ZIP_SHA256, help="of the download")
    for network in (mirrornet, dms46):
        _frames_option(network)


def _train_options(parser: ArgumentParser) -> None:
    parser.add_argument("network", choices=list(DEFAULTS))
    parser.add_argument("data", type=Path, nargs="+", help="labelled folders; see docs/training.md")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run's folder")
    parser.add_argument("--resume", action="store_true", help="go on from its last checkpoint")
    parser.add_argument("--validate", type=Path, metavar="DIR", help="scored at each checkpoint")
    parser.add_argument(
        "--save-every", type=within(1, 10**8), default=500, help=f"steps; {_DEFAULT}"
    )
    parser.add_argument(
        "--workers", type=within(0, 256), help="data loaders; default: 4 with a GPU"
    )
    parser.add_argument(
        "--start",
        metavar="MODEL",
        help="fine-tune `compact` or `large` as it ships, an exported one, or an earlier run",
    )
    parser.add_argument(
        "--keep",
        type=within(0.0, 0.99),
        metavar="SHARE",
        help="with --start: the share of the starting weights in the result; default: 0.55",
    )
    parser.add_argument(
        "--unbend",
        type=within(0.0, 1.0),
        metavar="SHARE",
        help="compact, with --start: first move the backbone this share of the way back to the "
        "pretrained one, and then hold its features near that one's",
    )
    parser.add_argument(
        "--teacher",
        dest="teachers",
        action="append",
        metavar="MODEL",
        help="compact: learn from this model beside the labels, and where there are none. "
        "Give it twice for a mirror model and a material model",
    )
    parser.add_argument(
        "--materials-only",
        action="store_const",
        const=True,
        help="with --start: train the material head, and keep all else as it is",
    )
    _backbone_option(parser)

    recipe = parser.add_argument_group("recipe", "The defaults are the paper's.")
    length = recipe.add_mutually_exclusive_group()
    length.add_argument("--epochs", type=within(1, 10**6))
    length.add_argument("--steps", type=within(1, 10**8))
    recipe.add_argument("--batch-size", type=within(2, 4096), help="over all processes and passes")
    recipe.add_argument(
        "--accumulate", type=within(1, 2048), help="passes that a batch is split into"
    )
    recipe.add_argument("--rate", type=within(1e-8, 10.0))
    recipe.add_argument("--seed", type=within(0, 2**32 - 1))
    recipe.add_argument(
        "--mixed-precision",
        choices=["auto", "no", "bf16", "fp16", "int8"],
        help="auto is on with a GPU; int8 is for compact on a CPU with AVX-512 VNNI",
    )
    recipe.add_argument("--pretrained", action=BooleanOptionalAction, help="start from ImageNet")

    network = parser.add_argument_group("mirrornet and dms46")
    network.add_argument("--backbone", choices=["resnet18", "resnet50", "resnet50s", "resnext101"])
    network.add_argument("--size", type=within(64, 2048), help="the input's side in pixels")
    ablations = parser.add_argument_group("mirrornet's ablations")
    ablations.add_argument("--contrast", action=BooleanOptionalAction)
    ablations.add_argument("--blocks", type=int, choices=[1, 2, 3, 4])
    ablations.add_argument("--scales", type=int, choices=[1, 2, 4])


def _evaluate_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, help="a frame folder with mask/, or MSD's or DMS's layout"
    )
    given = parser.add_mutually_exclusive_group()
    given.add_argument(
        "--results", type=Path, metavar="DIR", help="what run or play --record wrote"
    )
    given.add_argument("--masks", type=Path, metavar="DIR", help="masks in place of the network's")
    given.add_argument(
        "--close-ups", action="store_true", help="crop to each frame's largest mirror; no depth"
    )
    given.add_argument(
        "--holes", type=Path, metavar="DIR", help="cut in the holes of this frame folder's depth"
    )
    given.add_argument(
        "--borders", action="store_true", help="blank the margins that registration leaves"
    )
    parser.add_argument(
        "--sequence", action="store_true", help="score tracking through videos with poses.txt"
    )
    parser.add_argument(
        "--by-kind",
        action="store_true",
        help="also score each kind of place: what comes before the first _ in a picture's name",
    )
    parser.add_argument("--split", help="default: test if there is one, else validation")
    add_settings(parser)


def _export_options(parser: ArgumentParser) -> None:
    parser.add_argument("source", help="a training run's folder, or an installed model's name")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a new folder; default: install under its name"
    )
    _frames_option(parser)
    parser.add_argument(
        "--engine", action="store_true", help="build this machine's TensorRT engine"
    )
    parser.add_argument(
        "--blend",
        type=_share_of_model,
        action="append",
        default=[],
        metavar="DIR:SHARE",
        help="move the weights this share of the way back to a model that they were trained from",
    )
    parser.add_argument(
        "--glass-threshold",
        type=within(0.01, 0.99),
        metavar="PROBABILITY",
        help="compact and large: the network's own probability of glass that becomes 0.5",
    )
    parser.add_argument(
        "--level-glass",
        action="store_true",
        help="compact and large: find glass as readily with depth as without, on the --frames",
    )
    parser.add_argument("--terms", help="the terms of use, for the manifest")
    _backbone_option(parser)


def _render_options(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    parser.add_argument(
        "--scene",
        choices=["random", "demo", "cases", "walks", "tour", "building", "building-back", "robot"],
        default="random",
        help="cases, walks, tour and building are the benchmarks of depth, motion, the map and "
        f"survey; robot is lifts, gyms, wardrobes and corridors from a low camera; {_DEFAULT}",
    )
    parser.add_argument("--count", type=within(1, 10**6), default=600, help=_DEFAULT)
    parser.add_argument("--width", type=within(32, 4096), default=392, help=_DEFAULT)
    parser.add_argument("--height", type=within(32, 4096), default=294, help=_DEFAULT)
    parser.add_argument(
        "--field-of-view", type=within(20.0, 120.0), default=62, help=f"degrees across; {_DEFAULT}"
    )
    parser.add_argument("--samples", type=within(1, 4096), default=4, help=f"per pixel; {_DEFAULT}")
    parser.add_argument("--seed", type=within(0, 2**32 - 1), default=0, help=_DEFAULT)


def _frames_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--frames",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="real frames or photos, for INT8 and to check every precision; those with mask/ also "
        "calibrate mirror_threshold. It can be given several times",
    )


def _share_of_model(text: str) -> tuple[Path, float]:
    folder, _, share = text.rpartition(":")
    return Path(folder), within(0.01, 0.99)(share)


def _backbone_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--backbone-folder",
        type=Path,
        metavar="DIR",
        help="holds the backbone's model.safetensors, in place of a download",
    )
