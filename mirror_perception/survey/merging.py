"""Adds what a survey has found to a map file's text."""

from collections.abc import Sequence
from dataclasses import replace

from mirror_perception.core.mirror import Kind
from mirror_perception.mapping.entries import Entry, entry_of, surface_of
from mirror_perception.mapping.map_format import Document
from mirror_perception.mapping.map_text import edited
from mirror_perception.survey.findings import COVERED, Finding
from mirror_perception.survey.verdicts import Verdict
from mirror_perception.survey.views import covered

_LARGER = 1.1


def merged(document: Document, findings: Sequence[Finding]) -> str:
    """What a user wrote stays. So does a survey's entry, unless more of its mirror was seen."""
    solid = [entry for entry, _ in document.entries if entry.kind is not Kind.OPENING]
    known = [surface_of(e, e.finding.id if e.finding else 0, document.frame) for e in solid]
    changes: dict[int, Entry | None] = {}
    for surface in (each.surface for each in findings if each.verdict is Verdict.ACCEPTED):
        parts = [k for k in known if not k.is_declared and covered(k, surface) > COVERED]
        parts = [each for each in parts if each.id not in changes]
        has_grown = surface.grid.area > _LARGER * max(
            (k.grid.area for k in parts if k.is_surveyed), default=0
        )
        others = [each for each in known if not has_grown or each not in parts]
        if sum(covered(surface, each) for each in others) > COVERED:
            continue
        changes |= {each.id: None for each in parts}
        number = parts[0].id if parts else max([*document.found, *changes], default=0) + 1
        changes[number] = entry_of(replace(surface, id=number, is_surveyed=True))
    return edited(document, changes)
