"""Things on a wall: mirrors and their look-alikes. Placed as furniture is, the wall at y = 0."""

from numpy.random import Generator

from mirror_training.scenes import finishes
from mirror_training.scenes.scene import Finish, Part, box, sheet

Span = tuple[float, float]

FACE = 0.016
_RELIEF = 0.012


def mirror(
    rng: Generator,
    width: float,
    z: Span,
    border: float = 0.04,
    oval: bool = False,
    relief: float = _RELIEF,
) -> list[Part]:
    """`border` is the frame's width, and `relief` how far it stands out from the glass."""
    return _framed(rng, finishes.silver(rng), width, z, border, oval, relief)


def backed_mirror(rng: Generator, width: float, z: Span, border: float, back: float) -> list[Part]:
    """A mirror on the front of a board or cabinet that reaches `back` metres behind y = 0."""
    body = finishes.wood(rng) if rng.random() < 0.5 else finishes.white_paint()
    half, up = width / 2 + border, (z[0] - border, z[1] + border)
    return [*mirror(rng, width, z, border), box(body, (-half, half), (-back, 0.013), up)]


def picture(rng: Generator, width: float, z: Span) -> list[Part]:
    return _framed(rng, finishes.artwork(rng), width, z, rng.uniform(0, 0.07), rng.random() < 0.1)


def television(rng: Generator, width: float, z: Span) -> list[Part]:
    return _framed(rng, finishes.screen(), width, z, 0.015, oval=False)


def window(rng: Generator, width: float, z: Span) -> list[Part]:
    bar, middle = finishes.white_paint(), sum(z) / 2
    return [
        *_framed(rng, finishes.daylight(rng), width, z, 0.06, oval=False),
        box(bar, (-0.02, 0.02), (0, 0.026), z),
        box(bar, (-width / 2, width / 2), (0, 0.025), (middle - 0.02, middle + 0.02)),
    ]


def _framed(
    rng: Generator,
    face: Finish,
    width: float,
    z: Span,
    border: float,
    oval: bool,
    relief: float = _RELIEF,
) -> list[Part]:
    frame = finishes.wood(rng) if rng.random() < 0.6 else finishes.plain(rng, "plastic")
    (low, high), half = z, width / 2
    parts = [sheet(face, (0, FACE, (low + high) / 2), width, high - low, oval)]
    if border and oval:
        size = width + 2 * border, high - low + 2 * border
        parts.append(sheet(frame, (0, 0.014, (low + high) / 2), *size, oval=True))
    elif border:
        across, proud = (-half - border, half + border), (0, FACE + relief)
        parts += [
            box(frame, across, proud, (low - border, low)),
            box(frame, across, proud, (high, high + border)),
            box(frame, (-half - border, -half), proud, z),
            box(frame, (half, half + border), proud, z),
        ]
    return parts
