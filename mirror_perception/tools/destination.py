"""Puts results in a folder. It replaces only what an earlier run wrote and nobody has changed."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from mirror_perception.core.errors import InputError
from mirror_perception.core.files import new_file, scratch_folder, sha256

_WRITTEN = ".written.json"
"""The checksums that each file of ours may have."""


@dataclass(frozen=True)
class Destination:
    out: Path
    entries: Sequence[str]
    """The files and folders in it that results take."""
    inputs: Sequence[Path]

    def check(self) -> list[Path]:
        """Returns the files that results would replace."""
        out = self.out
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file; results need a folder")
        taken = [(out / entry).resolve() for entry in self.entries]
        for path in self.inputs:
            for source in (path, *path.glob("*")):
                if any(map(source.resolve().is_relative_to, taken)):
                    raise InputError(
                        f"results in {out} would replace {source}; choose another folder"
                    )
            if out.resolve() == path.resolve():
                raise InputError(f"{out} is the input; choose another folder for the results")
        written, present = self._written(), list(self._files(out))
        for path in present:
            checksums = written.get(path.relative_to(out).as_posix())
            is_plain = path.is_file() and not path.is_symlink()
            if not checksums or not is_plain or sha256(path) not in checksums:
                fault = (
                    "has been changed" if checksums else "is not known to be from an earlier run"
                )
                raise InputError(
                    f"{path} {fault}, and results would replace it; "
                    "move it or choose another folder"
                )
        return present

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Yields a folder to fill. Its contents move into `out` only if the block succeeds."""
        out = self.out
        with scratch_folder(out) as staging:
            yield staging
            earlier, old = self.check(), self._written()
            new = {p.relative_to(staging).as_posix(): [sha256(p)] for p in self._files(staging)}
            # Should this be cut short, the next run still knows every file.
            self._record(old | {name: sums + old.get(name, []) for name, sums in new.items()})
            for path in earlier:
                path.unlink()
            for name in new:
                (out / name).parent.mkdir(exist_ok=True)
                (staging / name).replace(out / name)
            self._record({n: sums for n, sums in old.items() if (out / n).exists()} | new)
            for folder in (out / entry for entry in self.entries):
                if folder.is_dir() and not any(folder.iterdir()):
                    folder.rmdir()

    def _files(self, folder: Path) -> Iterator[Path]:
        """In the places that results take. Hidden ones are never touched."""
        for path in (folder / entry for entry in self.entries):
            if path.is_dir() and not path.is_symlink():
                yield from sorted(path.glob("[!.]*"))
            elif path.exists() or path.is_symlink():
                yield path

    def _written(self) -> dict[str, list[str]]:
        try:
            return msgspec.json.decode(
                (self.out / _WRITTEN).read_bytes(), type=dict[str, list[str]]
            )
        except (OSError, msgspec.DecodeError):
            return {}

    def _record(self, checksums: dict[str, list[str]]) -> None:
        with new_file(self.out / _WRITTEN) as path:
            path.write_text(json.dumps(checksums))
