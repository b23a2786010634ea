"""The review page's pictures, as data URLs."""

from base64 import b64encode
from collections.abc import Sequence

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import size_of
from mirror_perception.core.colors import SOLID
from mirror_perception.mapping.surface import Surface
from mirror_perception.survey.stored_view import StoredView
from mirror_perception.survey.views import project, spread, views_of

_CANDIDATES, _SHOWN, _APART, _GOOD_ENOUGH = 30, 3, 0.7, 0.4
_BEST_SHARE, _LEAST_SHARE = 0.25, 0.002
"""Of a picture, that the surface fills."""


def data_url(image: Array, kind: str) -> str:
    """`image` is grey or BGR, and `kind` is png or jpeg."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 75] if kind == "jpeg" else []
    encoded = b64encode(cv2.imencode(f".{kind}", image, options)[1].tobytes())
    return f"data:image/{kind};base64,{encoded.decode()}"


def best_pictures(surface: Surface, keyframes: Sequence[StoredView]) -> list[dict[str, str]]:
    """From places that lie apart, with the surface outlined."""
    views = spread(views_of(surface, keyframes), _CANDIDATES)
    chosen: list[StoredView] = []
    merits = sorted(((_merit(surface, view), view) for view in views), key=lambda pair: -pair[0])
    for merit, view in merits:
        is_new = all(np.linalg.norm(view.position - other.position) > _APART for other in chosen)
        if merit > _GOOD_ENOUGH * merits[0][0] and is_new and len(chosen) < _SHOWN:
            chosen.append(view)
    return [
        {"url": _outlined(surface, view), "caption": f"{view.source}, at {view.time:.1f} s"}
        for view in chosen
    ]


def _merit(surface: Surface, view: StoredView) -> float:
    """The best shows all of it, large, and with its surroundings."""
    seen = project(surface, view)
    with np.errstate(invalid="ignore"):
        shown = seen.glass & ~(seen.distance_behind < -0.15)
    if (share := float(shown.mean())) < _LEAST_SHARE or shown.sum() < 0.3 * seen.glass.sum():
        return 0.0
    cuts = sum(edge.any() for edge in (shown[:, 0], shown[:, -1], shown[0], shown[-1]))
    return float(min(share, _BEST_SHARE) ** 0.5 * 0.6**cuts * (0.1 + view.is_clear))


def _outlined(surface: Surface, view: StoredView) -> str:
    picture = view.picture()
    glass = cv2.resize(project(surface, view).glass.astype(np.float32), size_of(picture)) > 0.5
    contours = cv2.findContours(glass.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(picture, contours, -1, SOLID, 1 + len(picture) // 300, cv2.LINE_AA)
    right, down = -view.pose[2, :2]
    upright = np.rot90(picture, -round(np.arctan2(right, down) / (np.pi / 2)))
    return data_url(cv2.cvtColor(np.ascontiguousarray(upright), cv2.COLOR_RGB2BGR), "jpeg")
