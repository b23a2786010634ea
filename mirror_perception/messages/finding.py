"""Tells a camera's topics from the others, by one message of each."""

from collections.abc import Callable, Mapping
from itertools import product

from mirror_perception.core.errors import InputError
from mirror_perception.core.topics import (
    HOW_TO_REGISTER,
    TRANSPORTS,
    Topics,
    base_of,
    info_beside,
    names_of,
)
from mirror_perception.messages import Message, frame_of
from mirror_perception.messages.images import check_color, check_depth, encoding_of


class AmbiguousTopicsError(InputError):
    """There are several cameras."""


def find_topics(
    images: Mapping[str, Message], infos: Mapping[str, Message], named: Topics
) -> Topics:
    """Completes `named`. Only one of the info topics may stay empty."""
    return _with_infos(*_only(_pairs(images, named)), images, infos, named)


def find_cameras(
    images: Mapping[str, Message], infos: Mapping[str, Message], named: Topics
) -> list[Topics]:
    """The same for every camera. Each has a frame of its own."""
    by_frame: dict[str, list[tuple[str, str]]] = {}
    for pair in (pairs := _pairs(images, named)):
        by_frame.setdefault(frame_of(images[pair[0]]), []).append(pair)
    is_registered = frame_of(images[pairs[0][0]]) == frame_of(images[pairs[0][1]])
    groups = by_frame.values() if is_registered else [pairs]
    return [_with_infos(*_only(group), images, infos, named) for group in groups]


def _pairs(images: Mapping[str, Message], named: Topics) -> list[tuple[str, str]]:
    colors = _candidates("rgb", named.rgb, images, check_color)
    depths = _candidates("depth", named.depth, images, check_depth)
    # Grey images beside colour ones are a stereo pair's infrared.
    colors = [t for t in colors if "mono" not in encoding_of(images[t])] or colors
    colors = [t for t in colors if "bayer" not in encoding_of(images[t])] or colors
    pairs = list(product(colors, depths))
    return [p for p in pairs if frame_of(images[p[0]]) == frame_of(images[p[1]])] or pairs


def _only(pairs: list[tuple[str, str]]) -> tuple[str, str]:
    if len(pairs) > 1:
        choices = "".join(f"\n  --rgb-topic {rgb} --depth-topic {depth}" for rgb, depth in pairs)
        raise AmbiguousTopicsError(f"several topics could be the camera's; choose one of:{choices}")
    return pairs[0]


def _with_infos(
    rgb: str, depth: str, images: Mapping[str, Message], infos: Mapping[str, Message], named: Topics
) -> Topics:
    rgb_info = _info_of(rgb, named.rgb_info, infos)
    depth_info = _info_of(depth, named.depth_info, infos)
    if not rgb_info and not depth_info:
        frame = frame_of(images[depth])
        alike = [
            topic for topic in infos if frame_of(infos[topic]) == frame and not is_output(topic)
        ]
        depth_info = alike[0] if len(alike) == 1 else ""
    if not rgb_info and not depth_info:
        raise InputError(
            f"there is no camera info on {info_beside(rgb)} or {info_beside(depth)}; name it with "
            f"--rgb-info-topic. Camera info topics: {', '.join(infos) or 'none'}"
        )
    return Topics(rgb, depth, rgb_info, depth_info)


def _candidates(
    stream: str, named: str, images: Mapping[str, Message], check: Callable[[Message], None]
) -> list[str]:
    """Each image topic once, in its best transport."""
    named = named and "/" + named.lstrip("/")
    best: dict[str, str] = {}
    for topic in sorted(
        images, key=lambda t: (t != base_of(t), not t.endswith(TRANSPORTS[stream][0]))
    ):
        is_named = {absolute := "/" + topic.lstrip("/"), base_of(absolute)} & {*names_of(named)}
        if is_named or (not named and not is_output(topic) and _passes(check, images[topic])):
            best.setdefault(base_of(topic), topic)
    if best:
        return sorted(best.values())
    missing = f"image on {named}" if named else f"{'colour' if stream == 'rgb' else 'depth'} image"
    hint = f" The driver must register depth to colour ({HOW_TO_REGISTER})."
    found = "".join(f"\n  {t} ({encoding_of(m)}, {frame_of(m)})" for t, m in sorted(images.items()))
    raise InputError(
        f"there is no {missing}.{hint if stream == 'depth' else ''} Image topics:{found or ' none'}"
    )


def _info_of(image: str, named: str, infos: Mapping[str, Message]) -> str:
    if named:
        if topic := next((t for t in infos if t.lstrip("/") == named.lstrip("/")), ""):
            return topic
        raise InputError(f"there is no camera info on {named}, only on: {', '.join(infos)}")
    return info_beside(image) if info_beside(image) in infos else ""


def is_output(topic: str) -> bool:
    return "mirror_perception" in topic.split("/")


def _passes(check: Callable[[Message], None], message: Message) -> bool:
    try:
        check(message)
    except InputError:
        return False
    return True
