"""Edits the text of a map file. Only found entries are touched; every other character stays.

A YAML library's round trip would indent the user's entries anew, and lose the comment that follows
a deleted one.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import yaml

from mirror_perception.mapping.entries import Entry, upright_outline
from mirror_perception.mapping.map_format import FORMAT, Document, checksum

_LINE_END = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_COMMENT = re.compile(r"(?:^|(?<=\s))#[^\r\n]*")
_CREDIT = "# Surveyed with "
_Edit = tuple[int, int, str]


def new_map_text(frame: str) -> str:
    name = frame if re.fullmatch(r"[A-Za-z][\w/]*", frame) else json.dumps(frame)
    return f"format: {FORMAT}\nframe: {name}\nsurfaces: []\n"


def with_credit(text: str, credit: str) -> str:
    """With a last comment that names a model that helped to make the map, and its terms."""
    credit = "".join(filter(str.isprintable, " ".join(credit.split())))
    if credit in credits_in(text):
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    return f"{text}{newline * (not text.endswith(newline))}{_CREDIT}{credit}{newline}"


def credits_in(text: str) -> list[str]:
    return re.findall(f"^ *{_CREDIT}(.*?)\r?$", text, re.M)


@dataclass(frozen=True)
class Insertion:
    """How entries are added. Each is put between `before` and `after`, and all of them take the
    place of the NUL in one of the `edits`."""

    edits: list[_Edit]
    before: str = ""
    after: str = ", "
    column: int | None = None
    """Where a block's later lines begin. None if an entry must be on one line."""


def editing_aids(document: Document) -> tuple[list[_Edit], Insertion, str]:
    """For the review page: the edit that removes each entry, how to add one, and the line end."""
    text = _Text(document)
    removals = [text.replacement(node, None) for _, node in document.entries]
    return removals, text.insertion(), text.newline


def edited(
    document: Document, changes: Mapping[int, Entry | None], declared: Sequence[Entry] = ()
) -> str:
    """`changes` are found entries by id, with None for one that goes. `declared` are added."""
    text, present = _Text(document), document.found
    edits = [
        text.replacement(node, changes[entry.finding.id])
        for entry, node in document.entries
        if entry.finding and entry.finding.id in changes
    ]
    if added := [*(e for number, e in changes.items() if e and number not in present), *declared]:
        how = text.insertion()
        items = "".join(how.before + _written(entry, how.column) + how.after for entry in added)
        edits += [(start, end, new.replace("\0", items)) for start, end, new in how.edits]
    parts, position = list[str](), 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        parts += document.text[position:start], new.replace("\n", text.newline)
        position = max(end, position)
    return "".join([*parts, document.text[position:]])


class _Text:
    def __init__(self, document: Document) -> None:
        self._document, self._text = document, document.text
        ends = list(_LINE_END.finditer(self._text))
        self._starts = [int(self._text.startswith("\ufeff")), *(end.end() for end in ends)]
        self.newline = "\r\n" if "\r\n" in self._text else "\n"
        self._is_flow = bool(getattr(document.surfaces, "flow_style", False))

    def replacement(self, node: yaml.MappingNode, entry: Entry | None) -> _Edit:
        start, end, column = self._at(node.start_mark), self._end_of(node), node.start_mark.column
        comments = "".join(f"{c}\n{' ' * column}" for c in _COMMENT.findall(self._text[start:end]))
        if entry is not None:
            return start, end, comments + _written(entry, None if self._is_flow else column)
        if self._is_flow:
            comma = re.compile(r"(\s*(?:#.*\s*)*), ?").match(self._text, end)
            kept = comma[1] if comma else ""
            return start, comma.end() if comma else end, comments + kept
        line = node.start_mark.line
        while not self._text[self._starts[line] : start].lstrip().startswith("-"):
            line -= 1
        start, end, indent = self._starts[line], self._line_after(end), " " * max(column - 2, 0)
        return (
            start,
            end,
            "".join(f"{indent}{c}\n" for c in _COMMENT.findall(self._text[start:end])),
        )

    def insertion(self) -> Insertion:
        root, surfaces = self._document.root, self._document.surfaces
        if root.flow_style and surfaces is None:
            return Insertion([(at := self._at(root.start_mark) + 1, at, "surfaces: [\0], ")])
        if surfaces is not None and (root.flow_style or (self._is_flow and surfaces.value)):
            start = self._at(surfaces.start_mark)
            if self._is_flow:
                return Insertion([(start + 1, start + 1, "\0")])
            return Insertion([(start, self._at(surfaces.end_mark), " [\0]")])

        indent, edits = root.start_mark.column + 2, list[_Edit]()
        if isinstance(surfaces, yaml.SequenceNode) and surfaces.value:
            indent = surfaces.start_mark.column
        elif surfaces is not None:
            start = len(self._text[: self._at(surfaces.start_mark)].rstrip(" "))
            edits.append((start, self._at(surfaces.end_mark), ""))
        at = self._line_after(self._end_of(surfaces or root))
        lines = "" if at in self._starts else "\n"
        lines += "" if surfaces else f"{' ' * (indent - 2)}surfaces:\n"
        return Insertion([*edits, (at, at, f"{lines}\0")], f"{' ' * indent}- ", "\n", indent + 2)

    def _at(self, mark: yaml.Mark) -> int:
        return (
            self._starts[mark.line] + mark.column
            if mark.line < len(self._starts)
            else len(self._text)
        )

    def _end_of(self, node: yaml.Node) -> int:
        """Of its last value. A block's own end lies beyond the comments that follow it."""
        while isinstance(node, yaml.CollectionNode) and not node.flow_style:
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        return self._at(node.end_mark)

    def _line_after(self, position: int) -> int:
        if position in self._starts:
            return position
        end = _LINE_END.search(self._text, position)
        return end.end() if end else len(self._text)


def _written(entry: Entry, column: int | None) -> str:
    """As a block whose later lines begin in `column`, or else on one line."""
    lines = [f"name: {json.dumps(entry.name)}"] * bool(entry.name) + [f"kind: {entry.kind.value}"]
    first, _, third = entry.outline[:3]
    ends = {"from": first[:2], "to": third[:2], "heights": (first[2], third[2])}
    if entry.finding is None and entry.outline == upright_outline(*ends.values()):
        lines += [f"{key}: {list(numbers)}" for key, numbers in ends.items()]
    else:
        lines.append(f"outline: {list(map(list, entry.outline))}")
    if found := entry.finding:
        wall = f"wall: {list(found.wall)}, " if found.wall else ""
        facts = f"id: {found.id}, confidence: {found.confidence}, holes: {found.holes}, {wall}"
        facts += f"by: {found.by}, " if found.by else ""
        lines.append(f"found: {{{facts}check: {checksum(entry)}}}")
    return f"{{{', '.join(lines)}}}" if column is None else f"\n{' ' * column}".join(lines)
