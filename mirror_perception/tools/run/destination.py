"""Puts results in a folder. It replaces only what an earlier run wrote and nobody has changed."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from mirror_perception.core.errors import InputError
from mirror_perception.core.files import new_file, scratch_folder, sha256
from mirror_perception.tools.report.page import PAGE, PICTURES

LAYERS = ("mask", "probability", "materials", "depth")
INDEX = "mirrors.jsonl"
_ENTRIES = (*LAYERS, PICTURES, PAGE, INDEX)
_WRITTEN = ".written.json"
"""The checksums that each file of ours may have."""


def check_destination(out: Path, inputs: Sequence[Path]) -> list[Path]:
    """Returns the files that results would replace."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; results need a folder")
    for path in inputs:
        for source in (path, *path.glob("*")):
            if any(source.resolve().is_relative_to((out / e).resolve()) for e in _ENTRIES):
                raise InputError(f"results in {out} would replace {source}; choose another folder")
        if out.resolve() == path.resolve():
            raise InputError(f"{out} is the input; choose another folder for the results")
    written, present = _written(out), list(_files(out))
    for path in present:
        checksums = written.get(path.relative_to(out).as_posix())
        if (
            not checksums
            or path.is_symlink()
            or not path.is_file()
            or sha256(path) not in checksums
        ):
            fault = "has been changed" if checksums else "is not known to be from an earlier run"
            raise InputError(
                f"{path} {fault}, and results would replace it; move it or choose another folder"
            )
    return present


@contextmanager
def staged_results(out: Path, inputs: Sequence[Path]) -> Iterator[Path]:
    """Yields a folder to fill. Its contents move into `out` only if the block succeeds."""
    check_destination(out, inputs)
    with scratch_folder(out) as staging:
        yield staging
        earlier, old = check_destination(out, inputs), _written(out)
        new = {path.relative_to(staging).as_posix(): [sha256(path)] for path in _files(staging)}
        # Should this be cut short, the next run still knows every file.
        _record(out, old | {name: sums + old.get(name, []) for name, sums in new.items()})
        for path in earlier:
            path.unlink()
        for name in new:
            (out / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(out / name)
        _record(out, new)
        for folder in (out / entry for entry in _ENTRIES):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()


def _files(out: Path) -> Iterator[Path]:
    """In the places that results take. Hidden ones are never touched."""
    for path in (out / entry for entry in _ENTRIES):
        if path.is_dir() and not path.is_symlink():
            yield from sorted(path.glob("[!.]*"))
        elif path.exists() or path.is_symlink():
            yield path


def _written(out: Path) -> dict[str, list[str]]:
    try:
        return msgspec.json.decode((out / _WRITTEN).read_bytes(), type=dict[str, list[str]])
    except (OSError, msgspec.DecodeError):
        return {}


def _record(out: Path, checksums: dict[str, list[str]]) -> None:
    with new_file(out / _WRITTEN) as path:
        path.write_text(json.dumps(checksums))
