"""Files and folders that appear whole or not at all."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from mirror_perception.core.errors import InputError

_PREFIX, _IN_USE = ".partial-", ".mirror_perception.lock"
_CHUNK_BYTES = 1 << 20


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """By default in the temporary folder. Those that a killed process left there are removed."""
    parent = parent or Path(tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    for lock in parent.glob(f"{_PREFIX}*/{_IN_USE}"):
        # One that is in use times out, which is an OSError too.
        with suppress(OSError), FileLock(lock, timeout=0):
            if (lock.parent / "work").exists() and not any(lock.parent.glob("work/earlier-*")):
                shutil.rmtree(lock.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as name,
        FileLock(Path(name) / _IN_USE),
    ):
        (work := Path(name).absolute() / "work").mkdir()
        yield work


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists; remove it or choose another folder")


@contextmanager
def new_folder(folder: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yields a folder to fill, which becomes `folder` only if the block succeeds."""
    if not replace:
        require_unused(folder)
    folder = folder.resolve()
    with scratch_folder(folder.parent) as scratch:
        staging = scratch / folder.name
        staging.mkdir()
        yield staging
        if replace and folder.exists():
            folder.rename(scratch / f"earlier-{folder.name}")
        staging.replace(folder)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yields a path to write, which replaces `path` only if the block succeeds."""
    with scratch_folder(path.parent) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()
