"""Puts results in a folder without losing anything but an earlier run's results."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mirror_perception.core.errors import InputError
from mirror_perception.tools.report.page import PAGE, PICTURES

LAYERS = ("mask", "probability", "materials", "depth")
INDEX = "mirrors.jsonl"
_ENTRIES = (*LAYERS, PICTURES, PAGE, INDEX)


def check_destination(out: Path, inputs: Sequence[Path]) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; results need a folder")
    for path in inputs:
        for source in (path, *path.iterdir()):
            if any(source.resolve().is_relative_to((out / e).resolve()) for e in _ENTRIES):
                raise InputError(f"results in {out} would replace {source}; choose another folder")
        if out.resolve() == path.resolve():
            raise InputError(f"{out} is the input; choose another folder for the results")
    if stranger := next(_strangers(out), None):
        raise InputError(
            f"{stranger} is not from an earlier run, and results would replace it; "
            "move it or choose another folder"
        )


@contextmanager
def staged_results(out: Path, inputs: Sequence[Path]) -> Iterator[Path]:
    """Yields a folder to fill. Its contents move into `out` only if the block succeeds."""
    check_destination(out, inputs)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
        staging = Path(scratch)
        yield staging
        check_destination(out, inputs)
        for entry in _ENTRIES:
            if (out / entry).exists():
                (out / entry).rename(staging / f"earlier-{entry}")
            if (staging / entry).exists():
                (staging / entry).rename(out / entry)


def _strangers(out: Path) -> Iterator[Path]:
    """Files in the places that results take, which an earlier run did not write."""
    try:
        lines = (out / INDEX).read_bytes().splitlines()
        earlier = {f"{json.loads(line)['frame']}.png" for line in lines}
    except (OSError, ValueError, LookupError, TypeError):
        yield from (out / entry for entry in _ENTRIES if (out / entry).exists())
        return
    for layer in LAYERS:
        yield from (path for path in out.glob(f"{layer}/[!.]*") if path.name not in earlier)
    pictures = out.glob(f"{PICTURES}/[!.]*")
    yield from (path for path in pictures if not re.fullmatch(r"\d+-\d\.jpg", path.name))
