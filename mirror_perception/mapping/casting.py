"""Casts a camera's rays against surfaces. The nearest hit wins, and nothing is written."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from mirror_perception.core.mirror import RangeSource, Sighting
from mirror_perception.core.regions import Region
from mirror_perception.mapping.association import in_opening
from mirror_perception.mapping.projection import Projection
from mirror_perception.mapping.view import dilated, opened


def cast(
    seen: Projection, own: Sequence[Region], openings: Sequence[Projection]
) -> Sighting | None:
    """`own` is what the network found of it in this very view, which has the sharper outline."""
    surface, view = seen.surface, seen.view
    glass, regions = seen.extended, list(own)
    if own:
        found = np.any([view.coarse.mask_of(region, view.camera) for region in own], axis=0)
        glass = opened(seen.glass & seen.behind_or_missing & ~dilated(found, 2))
        glass = dilated(glass, 3) & seen.glass if surface.has_plane else np.zeros_like(glass)
    elif seen.is_concealed:
        return None
    regions += filter(None, [seen.in_detail(glass)])
    if not regions:
        return None
    region = regions[0]
    for other in regions[1:]:
        region = region.joined(other)

    limit, inside = seen.depth_in(region.window), region.inside
    inside = inside & np.isfinite(limit)
    if openings and not surface.is_declared:
        inside &= ~view.enlarged(in_opening(seen.depth, openings))[region.window]
    if surface.source is RangeSource.NOTHING:
        limit = np.full_like(limit, np.nan)
    mirror = surface.as_mirror(seen.to_camera)
    return Sighting(mirror, Region(region.window, inside), limit, surface.source)


def nearest_hits(sightings: Sequence[Sighting]) -> list[Sighting]:
    """Each without the pixels at which another is nearer. Those left with none are dropped."""
    insides = [sighting.region.inside for sighting in sightings]
    for (i, first), (j, second) in combinations(enumerate(sightings), 2):
        if (parts := _shared(first.region, second.region)) is None:
            continue
        both = insides[i][parts[0]] & insides[j][parts[1]]
        if both.any() and first.limit is not None and second.limit is not None:
            limits = first.limit[parts[0]], second.limit[parts[1]]
            second_wins = np.isnan(limits[0]) | (limits[1] < limits[0])
            insides[i], insides[j] = insides[i].copy(), insides[j].copy()
            insides[i][parts[0]] &= ~(both & second_wins)
            insides[j][parts[1]] &= ~(both & ~second_wins)
    return [
        replace(sighting, region=Region(sighting.region.window, inside))
        for sighting, inside in zip(sightings, insides, strict=True)
        if inside.any()
    ]


def _shared(*regions: Region) -> list[tuple[slice, ...]] | None:
    """The part of the image that the windows share, within each window."""
    starts, stops = (
        np.array([[getattr(side, end) for side in region.window] for region in regions])
        for end in ("start", "stop")
    )
    low, high = starts.max(axis=0), stops.min(axis=0)
    if (low >= high).any():
        return None
    return [tuple(map(slice, low - start, high - start)) for start in starts]
