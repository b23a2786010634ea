"""Model-labelled materials for indoor frames, guessed from NYU's object classes.

An object often narrows its material down without settling it, so a label is a set of materials.
Codes below 46 are single materials, and the sets follow them.
"""

from collections.abc import Sequence

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.materials import MATERIALS, UNKNOWN

WALL, DOOR, WINDOW, PICTURE, MIRROR_OBJECT, TELEVISION, WHITEBOARD = 1, 8, 9, 11, 19, 25, 30
_WET_ROOM_FITTINGS = (12, 28, 33, 34, 36)
"""Counter, shower curtain, toilet, sink and bathtub: near these, a wall may be tiled."""

_OBJECTS_OF: dict[tuple[str, ...], tuple[int, ...]] = {
    ("paint",): (WALL, 22),  # ceiling
    ("paint", "tile"): (),
    ("carpet", "wood", "tile"): (2,),  # floor
    ("wood", "paint"): (3, 8),  # cabinet, door
    ("fabric",): (4, 16, 18, 21, 27),  # bed, curtain, pillow, clothes, towel
    ("fabric", "leather"): (6,),  # sofa
    ("fabric", "leather", "wood", "plastic", "metal"): (5,),  # chair
    ("wood",): (7, 17, 32),  # table, dresser, night stand
    ("wood", "paper"): (10,),  # bookshelf
    ("glass",): (WINDOW, TELEVISION),
    ("paper", "glass"): (PICTURE,),
    ("stone", "polishedstone", "wood", "plastic", "tile"): (12,),  # counter
    ("carpet",): (20,),  # floor mat
    ("paper",): (23, 26),  # books
    ("metal", "plastic", "paint"): (24,),  # refrigerator
    ("ceramic",): (33, 36),  # toilet, bathtub
    ("ceramic", "metal"): (34,),  # sink
}
MATERIALS_OF_CODE = [(material.name,) for material in MATERIALS] + list(_OBJECTS_OF)


def materials_from_objects(objects: Array) -> Array:
    codes = np.full(256, UNKNOWN, np.uint8)
    for code, classes in enumerate(_OBJECTS_OF.values(), start=len(MATERIALS)):
        codes[list(classes)] = code
    if np.isin(objects, _WET_ROOM_FITTINGS).any():
        codes[WALL] = MATERIALS_OF_CODE.index(("paint", "tile"))
    return np.asarray(codes[objects])


def allowed_classes(classes: Sequence[str]) -> Array:
    """(256, classes) bool: which of `classes` each code allows."""
    allowed = np.zeros((256, len(classes)), bool)
    for code, materials in enumerate(MATERIALS_OF_CODE):
        allowed[code] = [name in materials for name in classes]
    return allowed
