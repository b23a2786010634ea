"""Writes what a survey has found into a map file's text."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from mirror_perception.mapping.entries import SURVEY, Entry, entry_of, surface_of
from mirror_perception.mapping.map_format import Document
from mirror_perception.mapping.map_text import edited
from mirror_perception.mapping.surface import Surface
from mirror_perception.survey.findings import Finding, Verdict
from mirror_perception.survey.views import covered

_SAME_AREA = 0.1
"""The share by which two surveys of one mirror may differ."""


def merged(document: Document, findings: Sequence[Finding]) -> str:
    """What a user wrote stays. A found entry goes if its mirror has gone."""
    accepted = [each.surface for each in findings if each.verdict is Verdict.ACCEPTED]
    earlier = document.found
    changes: dict[int, Entry | None] = dict.fromkeys(earlier)
    new_ids = count(max(earlier, default=0) + 1)
    for surface in sorted(accepted, key=lambda each: each.id):
        if surface.id in earlier and _still_holds(earlier[surface.id], surface):
            del changes[surface.id]
            continue
        number = surface.id if surface.id in earlier else next(new_ids)
        changes[number] = entry_of(replace(surface, id=number), SURVEY)
    return edited(document, changes)


def _still_holds(entry: Entry, surface: Surface) -> bool:
    """A survey's entry may have been reviewed, so it is rewritten only for a real change."""
    if not surface.evidence.views:
        return True
    before = surface_of(entry, surface.id, surface.frame)
    area = surface_of(entry_of(surface), surface.id, surface.frame).grid.area
    is_same = math.isclose(before.grid.area, area, rel_tol=_SAME_AREA)
    return entry.is_from_survey and is_same and covered(surface, before) > 1 - 2 * _SAME_AREA
