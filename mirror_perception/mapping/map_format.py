"""Reads a map file. Every fault is named with its line."""

import difflib
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from mirror_perception.core.errors import InputError
from mirror_perception.core.mirror import Kind
from mirror_perception.fitting.readings import unit
from mirror_perception.mapping.entries import SURVEY, Entry, Finding, area_vector, upright_outline

FORMAT = 1
_MOST_BYTES, _MOST_SURFACES, _MOST_CORNERS, _DEEPEST = 8_000_000, 10_000, 500, 12
_LONGEST, _FARTHEST, _THINNEST, _FLAT = 200.0, 1e7, 0.02, 0.03
"""Metres."""
_NULL = "tag:yaml.org,2002:null"


class MapFileError(InputError):
    pass


@dataclass(frozen=True, eq=False)
class Document:
    text: str
    frame: str
    entries: list[tuple[Entry, yaml.MappingNode]]
    root: yaml.MappingNode
    surfaces: yaml.Node | None

    @property
    def found(self) -> dict[int, Entry]:
        return {entry.finding.id: entry for entry, _ in self.entries if entry.finding}

    @property
    def declared(self) -> list[Entry]:
        return [entry for entry, _ in self.entries if entry.finding is None]

    def require_frame(self, frame: str | None, path: Path) -> None:
        if frame not in (None, self.frame):
            raise MapFileError(
                f"{path} is in the frame {self.frame!r}, but world_frame is {frame!r}"
            )


class _LineError(Exception):
    def __init__(self, node: yaml.Node | yaml.Event, problem: str) -> None:
        assert node.start_mark is not None
        super().__init__(f"line {node.start_mark.line + 1}: {problem}")


def read_map(path: Path) -> Document:
    return parse_map(read_text(path), path)


def read_text(path: Path) -> str:
    """With its line ends and any byte-order mark."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise MapFileError(f"{path} is too large: the limit is {_MOST_BYTES // 10**6} MB")
        return path.read_bytes().decode()
    except OSError as error:
        raise MapFileError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise MapFileError(f"{path}, line {line}: this is not UTF-8; save it as that") from error


def parse_map(text: str, path: Path) -> Document:
    try:
        _check_depth(text)
        if (root := yaml.compose(text, yaml.CSafeLoader)) is None:
            raise MapFileError(f"{path} is empty; a map file begins with `format: {FORMAT}`")
        return _document(text, root)
    except yaml.MarkedYAMLError as error:
        marks = (mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark)
        lines = " to ".join(map(str, dict.fromkeys(marks)))
        raise MapFileError(f"{path}, line {lines}: this is not YAML: {error.problem}") from error
    except yaml.YAMLError as error:
        raise MapFileError(f"{path} is not YAML: {' '.join(str(error).split())}") from error
    except _LineError as error:
        raise MapFileError(f"{path}, {error}") from error


def checksum(entry: Entry) -> str:
    """Of what a user may edit. A found entry that no longer matches it has become the user's."""
    return f"c{zlib.crc32(repr((entry.kind.value, entry.name, entry.outline)).encode()):08x}"


def _check_depth(text: str) -> None:
    """The parser's recursion has no limit of its own."""
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            raise _LineError(event, "this is nested too deeply")


def _document(text: str, root: yaml.Node) -> Document:
    keys = _mapping(root, ("format",), ("frame", "surfaces"))
    assert isinstance(root, yaml.MappingNode)
    if (version := _numbers(keys["format"])[0]) != FORMAT:
        raise _LineError(keys["format"], f"format is {version:g}, and this release reads {FORMAT}")
    frame = _text(keys["frame"]).strip("/ ") if "frame" in keys else "map"
    if not frame:
        raise _LineError(keys["frame"], "frame is empty")
    surfaces = keys.get("surfaces")
    items = [] if surfaces is None or surfaces.tag == _NULL else _list(surfaces, _MOST_SURFACES)
    entries, ids = [], set[int]()
    for item in items:
        entry = _entry(item)
        assert isinstance(item, yaml.MappingNode)
        if entry.finding and entry.finding.id in ids:
            raise _LineError(item, f"two found surfaces have the id {entry.finding.id}")
        ids |= {entry.finding.id} if entry.finding else set()
        entries.append((entry, item))
    return Document(text, frame, entries, root, surfaces)


def _entry(node: yaml.Node) -> Entry:
    keys = _mapping(node, ("kind",), ("name", "from", "to", "heights", "outline", "found"))
    try:
        kind = Kind(_text(keys["kind"]).strip().lower())
    except ValueError:
        problem = f"kind is {_text(keys['kind'])[:40]!r}; use mirror, glass or opening"
        raise _LineError(keys["kind"], problem) from None
    outline = _outline(node, keys)
    entry = Entry(kind, outline, _text(keys["name"]) if "name" in keys else "")
    if "found" not in keys:
        return entry
    found = _mapping(keys["found"], ("id", "confidence", "holes", "check"), ("wall", "by"))
    if _text(found["check"]) != checksum(entry):
        return entry
    (number,), (confidence,), (holes,) = (_numbers(found[k]) for k in ("id", "confidence", "holes"))
    if not number.is_integer() or number < 1:
        raise _LineError(found["id"], "id must be a whole number from 1")
    wall = _numbers(found["wall"], 5) if "wall" in found else ()
    by = SURVEY if "by" in found and _text(found["by"]) == SURVEY else ""
    finding = Finding(int(number), confidence, holes, wall, by)
    return Entry(kind, outline, entry.name, finding)


def _outline(node: yaml.Node, keys: dict[str, yaml.Node]) -> tuple[tuple[float, ...], ...]:
    upright = [key for key in ("from", "to", "heights") if key in keys]
    if "outline" in keys and not upright:
        outline = tuple(_numbers(corner, 3) for corner in _list(keys["outline"], _MOST_CORNERS))
    elif len(upright) == 3 and "outline" not in keys:
        outline = upright_outline(*(_numbers(keys[key], 2) for key in upright))
    else:
        raise _LineError(node, "a surface needs either from, to and heights, or an outline")
    if len(outline) < 3:
        raise _LineError(keys["outline"], "an outline needs at least three corners")
    corners = np.array(outline)
    length, area = np.ptp(corners, axis=0).max(), area_vector(corners)
    if length > _LONGEST:
        problem = f"this surface is {length:g} m long, and the limit is {_LONGEST:g}; use metres"
        raise _LineError(node, problem)
    if np.linalg.norm(area) <= _THINNEST * length:
        raise _LineError(
            node, "this surface has no area; are its corners in their order around it?"
        )
    if (bulge := np.abs((corners - corners.mean(axis=0)) @ unit(area)).max()) > _FLAT:
        raise _LineError(node, f"this outline is not flat: a corner is {bulge:.2f} m off its plane")
    return outline


def _mapping(
    node: yaml.Node, required: tuple[str, ...], optional: tuple[str, ...]
) -> dict[str, yaml.Node]:
    known = (*required, *optional)
    if not isinstance(node, yaml.MappingNode):
        raise _LineError(node, f"expected keys such as `{required[0]}: ...`")
    keys: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if (name := _text(key)) in keys:
            raise _LineError(key, f"{name} is given twice; does a new surface lack its dash?")
        if name not in known:
            near = difflib.get_close_matches(name.lower(), known, 1)
            hint = f"did you mean {near[0]}?" if near else f"the keys are {', '.join(known)}"
            raise _LineError(key, f"{name[:40]!r} is not known; {hint}")
        keys[name] = value
    if missing := [name for name in required if name not in keys]:
        raise _LineError(node, f"{missing[0]} is missing")
    return keys


def _list(node: yaml.Node, most: int) -> list[yaml.Node]:
    if not isinstance(node, yaml.SequenceNode):
        raise _LineError(node, "expected a list")
    if len(node.value) > most:
        raise _LineError(node, f"this list has {len(node.value)} items, and the limit is {most}")
    return list(node.value)


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _LineError(node, "expected one word or number")
    return str(node.value)


def _numbers(node: yaml.Node, count: int | None = None) -> tuple[float, ...]:
    """A list of `count`, or by default a single one."""
    items = [node] if count is None else _list(node, _MOST_CORNERS)
    if len(items) != (count or 1):
        raise _LineError(node, f"expected {count} numbers, not {len(items)}; decimals take a point")
    numbers = []
    for item in items:
        try:
            numbers.append(float(_text(item)) + 0.0)
        except ValueError:
            numbers.append(np.nan)
        if not abs(numbers[-1]) <= _FARTHEST:
            raise _LineError(item, f"{_text(item)[:40]!r} is not a number of metres")
    return tuple(numbers)
