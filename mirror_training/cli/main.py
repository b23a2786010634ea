"""The commands and their options."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from mirror_perception import __version__
from mirror_perception.cli.program import add_command, add_settings, execute, within
from mirror_training.cli import commands


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    return execute(parser.prog, parser.parse_args(arguments))


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "mirror-training", description="Trains, evaluates and exports models for mirror_perception."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    default = "default: %(default)s"

    train = add_command(subparsers, commands.train)
    train.add_argument("network", choices=["compact"])
    train.add_argument("data", type=Path, nargs="+", help="labelled folders; see docs/training.md")
    train.add_argument("--steps", type=within(1, 10**8), default=2000, help=default)
    train.add_argument("--batch-size", type=within(2, 4096), default=16, help=default)
    train.add_argument(
        "--mixed-precision", action="store_true", help="bf16; faster only where the CPU has it"
    )

    evaluate = add_command(subparsers, commands.evaluate)
    evaluate.add_argument("data", type=Path, help="a frame folder with mask/, or material photos")
    given = evaluate.add_mutually_exclusive_group()
    given.add_argument(
        "--results", type=Path, metavar="DIR", help="score what run or play --record wrote"
    )
    given.add_argument("--masks", type=Path, metavar="DIR", help="masks in place of the network's")
    evaluate.add_argument("--split", default="validation", help=f"of material photos; {default}")
    add_settings(evaluate)

    export = add_command(subparsers, commands.export)
    export.add_argument("checkpoint", type=Path, help="the folder that train wrote")
    export.add_argument(
        "--heads-only", action="store_true", help="leave the backbone to be fetched on first use"
    )
    export.add_argument(
        "--terms",
        default="Those of the training data, and Apache-2.0 for the DINOv2 backbone.",
        help="the terms of use, for the manifest",
    )

    render = add_command(subparsers, commands.render)
    render.add_argument("--scene", choices=["random", "demo"], default="random", help=default)
    render.add_argument("--count", type=within(1, 10**6), default=600, help=default)
    render.add_argument("--width", type=within(32, 4096), default=392, help=default)
    render.add_argument("--height", type=within(32, 4096), default=294, help=default)
    render.add_argument("--samples", type=within(1, 4096), default=4, help=f"per pixel; {default}")

    for command in (train, export, render):
        command.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    for command in (train, render):
        command.add_argument("--seed", type=within(0, 2**32 - 1), default=0, help=default)
    for command in (train, export):
        command.add_argument(
            "--backbone-folder", type=Path, metavar="DIR", help="has DINOv2's model.safetensors"
        )
    return parser
