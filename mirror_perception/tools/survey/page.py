"""`report.html` of a survey: one file, in which a person corrects the map."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from mirror_perception.mapping.entries import Entry, entry_of, surface_of
from mirror_perception.mapping.evidence import Cue
from mirror_perception.mapping.map_format import Document
from mirror_perception.mapping.map_text import editing_aids
from mirror_perception.mapping.surface import Surface, lifted
from mirror_perception.recordings.nav_map import NavMap
from mirror_perception.survey.findings import Finding, Verdict
from mirror_perception.survey.recording import Recording
from mirror_perception.survey.views import covered
from mirror_perception.tools.survey.pictures import best_pictures, data_url

_UPRIGHT = 0.1
"""The most that the normal of a surface whose ends can be dragged may rise."""


def review_page(
    recording: Recording,
    document: Document,
    findings: Sequence[Finding],
    plans: Mapping[str, NavMap],
    notes: Sequence[str],
) -> str:
    """`plans` are floor plans of one layout, each raw one before its corrected one."""
    removals, insertion, newline = editing_aids(document)
    accepted = [each for each in findings if each.verdict is Verdict.ACCEPTED]
    items = []
    for (entry, _), removal in zip(document.entries, removals, strict=True):
        surface = surface_of(entry, 0, document.frame)
        finding = next((each for each in accepted if covered(each.surface, surface) > 0.5), None)
        status = "accepted" if entry.finding else "declared"
        items.append(
            _item(entry, surface, finding, recording) | {"status": status, "removal": removal}
        )
    for each in (each for each in findings if each not in accepted):
        item = _item(entry_of(each.surface), each.surface, each, recording)
        items.append(item | {"status": each.verdict.value})
    layout = next(iter(plans.values())).layout
    data = {
        "items": items,
        "file": {"text": document.text, "newline": newline, "insertion": asdict(insertion)},
        "paths": [drive.path[:, :2].round(2).tolist() for drive in recording.drives],
        "plans": [{"title": t, "url": data_url(plan.greys, "png")} for t, plan in plans.items()],
        "area": [*layout.origin, *(layout.resolution * side for side in layout.shape[::-1])],
    }
    loader = PackageLoader("mirror_perception.tools.survey", ".")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    title = ", ".join(dict.fromkeys(drive.source.resolve().name for drive in recording.drives))
    return templates.get_template("review.html.jinja").render(
        title=title, frame=document.frame, notes=notes, data=data
    )


def _item(
    entry: Entry, surface: Surface, finding: Finding | None, recording: Recording
) -> dict[str, Any]:
    (left, low), (right, high) = surface.bounds
    ends = lifted(np.array([(left, (low + high) / 2), (right, (low + high) / 2)]), surface.pose)
    heights = np.array(entry.outline)[:, 2]
    return {
        "kind": entry.kind.value,
        "name": entry.name,
        "outline": entry.outline,
        "ends": ends[:, :2].round(3).tolist(),
        "heights": [float(heights.min()), float(heights.max())],
        "isUpright": bool(abs(surface.pose[2, 2]) < _UPRIGHT),
        "evidence": _evidence(entry, finding),
        "pictures": best_pictures(surface, recording.keyframes),
    }


def _evidence(entry: Entry, finding: Finding | None) -> str:
    parts = []
    is_seen = finding is not None and finding.surface.evidence.views > 0
    if finding is not None and (is_seen or finding.verdict is not Verdict.ACCEPTED):
        parts.append(f"{finding.verdict.value.title()}: {finding.reason}")
    elif entry.finding:
        parts.append("From the earlier map file, and not seen in this survey")
    if finding is not None and is_seen:
        surface = finding.surface
        parts.append(f"The chance that it is a mirror is {surface.chances.mirror:.0%}")
        if not surface.detections and surface.evidence.weights[Cue.DETECTED]:
            parts.append("The network never found it")
        parts.append(f"Confidence in its plane: {surface.confidence:.2f}")
    return "".join(f"{part}. " for part in parts).strip()
