"""Edits the text of a map file. Only found entries are touched; every other character stays.

A YAML library's round trip would indent the user's entries anew, and lose the comment that follows
a deleted one.
"""

import json
import re
from collections.abc import Mapping

import yaml

from mirror_perception.mapping.entries import Entry
from mirror_perception.mapping.map_format import FORMAT, Document, checksum

_LINE_END = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_COMMENT = re.compile(r"(?:^|(?<=\s))#[^\r\n]*")
_Edit = tuple[int, int, str]


def new_map_text(frame: str) -> str:
    name = frame if re.fullmatch(r"[A-Za-z][\w/]*", frame) else json.dumps(frame)
    return f"format: {FORMAT}\nframe: {name}\nsurfaces: []\n"


def edited(document: Document, changes: Mapping[int, Entry | None]) -> str:
    """`changes` are found entries by id, with None for one that goes."""
    text, present = _Text(document), document.found
    edits = [
        text.replacement(node, changes[entry.finding.id])
        for entry, node in document.entries
        if entry.finding and entry.finding.id in changes
    ]
    added = [entry for number, entry in changes.items() if entry and number not in present]
    edits += text.additions(added) if added else []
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

    def additions(self, entries: list[Entry]) -> list[_Edit]:
        root, surfaces = self._document.root, self._document.surfaces
        in_flow = "".join(f"{_written(entry, None)}, " for entry in entries)
        if root.flow_style and surfaces is None:
            return [(at := self._at(root.start_mark) + 1, at, f"surfaces: [{in_flow}], ")]
        if surfaces is not None and (root.flow_style or (self._is_flow and surfaces.value)):
            start = self._at(surfaces.start_mark)
            if self._is_flow:
                return [(start + 1, start + 1, in_flow)]
            return [(start, self._at(surfaces.end_mark), f" [{in_flow}]")]

        indent, edits = root.start_mark.column + 2, list[_Edit]()
        if isinstance(surfaces, yaml.SequenceNode) and surfaces.value:
            indent = surfaces.start_mark.column
        elif surfaces is not None:
            start = len(self._text[: self._at(surfaces.start_mark)].rstrip(" "))
            edits.append((start, self._at(surfaces.end_mark), ""))
        at = self._line_after(self._end_of(surfaces or root))
        lines = "" if at in self._starts else "\n"
        lines += "" if surfaces else f"{' ' * (indent - 2)}surfaces:\n"
        lines += "".join(f"{' ' * indent}- {_written(entry, indent + 2)}\n" for entry in entries)
        return [*edits, (at, at, lines)]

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
    finding = entry.finding
    assert finding is not None
    wall = f"wall: {list(finding.wall)}, " if finding.wall else ""
    facts = f"id: {finding.id}, confidence: {finding.confidence}, holes: {finding.holes}, {wall}"
    lines = (
        f"kind: {entry.kind.value}",
        f"outline: {list(map(list, entry.outline))}",
        f"found: {{{facts}check: {checksum(entry)}}}",
    )
    return f"{{{', '.join(lines)}}}" if column is None else f"\n{' ' * column}".join(lines)
