"""Keeps a map and its file alike, while users edit the file and other nodes write it."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from mirror_perception.mapping.entries import Entry
from mirror_perception.mapping.map_format import Document, MapFileError, parse_map, read_text
from mirror_perception.mapping.map_text import edited, new_map_text
from mirror_perception.mapping.surface_map import SurfaceMap

_LOCK_SECONDS = 5.0

Changes = dict[int, Entry | None]
"""Found entries by id, with None for one that goes."""


@dataclass(frozen=True, eq=False)
class Exchange:
    document: Document
    """The file as it is now."""
    written: Changes
    fault: str = ""
    """Why the changes could not be written."""


class MapFile:
    """`sync` does it all. A node calls its three steps itself, the second on another thread."""

    def __init__(self, path: Path | str, frame: str | None = None) -> None:
        """A file that does not exist is created. `frame` is a new file's, by default map."""
        self.path = Path(path).expanduser()
        is_new = not self.path.exists() or not self.path.stat().st_size
        text = new_map_text(frame or "map") if is_new else read_text(self.path)
        self._document = parse_map(text, self.path)
        self._document.require_frame(frame, self.path)
        self.map = SurfaceMap(self._document.frame)
        self._found: dict[int, Entry] = {}
        self._declared: list[Entry] = []
        self.unsaved: list[Entry] = []
        """Declared here, and not in the file yet."""
        self.take(Exchange(self._document, {}))
        if is_new:
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with self._lock():
                    if not self.path.exists() or not self.path.stat().st_size:
                        self._write(text)
            except OSError as error:
                raise MapFileError(f"{self.path} cannot be created: {error}") from error

    def sync(self) -> None:
        """Saves what has been found, and takes in what others have written."""
        # A surface whose id another node took in the meantime is saved in the second round.
        for _ in range(2):
            self.take(exchange := self.exchange(self.changes()))
            if exchange.fault:
                raise MapFileError(exchange.fault)

    def declare(self, entry: Entry) -> None:
        """It takes effect at once, and is saved with the next changes."""
        self.unsaved = [*self.unsaved, entry]
        self._declare(self.map.store.declared)

    def changes(self) -> Changes:
        ours = self.map.store.entries()
        changes: Changes = {number: None for number in self._found if number not in ours}
        stale = (n for n, entry in ours.items() if entry != self._found.get(n))
        return changes | {n: ours[n] for n in stale if not ours[n].is_like(self._found.get(n))}

    def exchange(self, changes: Changes) -> Exchange:
        """It does not touch the map. A broken file raises, and is never written over."""
        if not changes and not self.unsaved:
            return Exchange(self._read(), {})
        try:
            with self._lock():
                before = self._read()
                present = before.found
                # What others have added or deleted since the last exchange stands.
                written = {n: e for n, e in changes.items() if (n in self._found) == (n in present)}
                added = [entry for entry in self.unsaved if entry not in before.declared]
                after = parse_map(edited(before, written, added), self.path)
                expected = {n: entry for n, entry in (present | written).items() if entry}
                if after.found != expected or {*after.declared} != {*before.declared, *added}:
                    raise OSError("its layout is one that cannot be edited safely")
                if self._read() is not before:
                    return Exchange(self._document, {})
                self._write(after.text)
        except (OSError, Timeout) as error:
            return Exchange(self._read(), {}, f"{self.path} cannot be saved: {error}")
        self._document = after
        return Exchange(after, written)

    def take(self, exchange: Exchange) -> None:
        store, document = self.map.store, exchange.document
        found, declared = document.found, document.declared
        news = [n for n in sorted({*found, *self._found}) if found.get(n) != self._found.get(n)]
        for number in reversed(news):
            store.take_found(number, found.get(number), is_ours=number in exchange.written)
        self.unsaved = [entry for entry in self.unsaved if entry not in declared]
        self._declare(declared)
        self.map.settle(s for s in store if s.id in news and s.id not in exchange.written)
        self._found = found

    def _declare(self, saved: list[Entry]) -> None:
        if (declared := [*saved, *self.unsaved]) != self._declared:
            self.map.declare(declared)
            self._declared = declared

    def _read(self) -> Document:
        # An editor may move the file away for a moment. If it stays away, it is written again.
        if self.path.exists() and (text := read_text(self.path)) != self._document.text:
            document = parse_map(text, self.path)
            if document.frame != self._document.frame:
                raise MapFileError(f"{self.path} has changed its frame; restart the node for that")
            self._document = document
        return self._document

    def _lock(self) -> FileLock:
        return FileLock(self._beside("lock"), timeout=_LOCK_SECONDS)

    def _write(self, text: str) -> None:
        """Whole or not at all, even at a power cut. The lock makes the partial file's name ours."""
        target, partial = self.path.resolve(), self._beside("partial")
        if target.exists() and not target.stat().st_mode & 0o222:
            raise PermissionError("it is read-only")
        with partial.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)

    def _beside(self, suffix: str) -> Path:
        target = self.path.resolve()
        return target.with_name(f".{target.name}.{suffix}")
