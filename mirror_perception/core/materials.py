"""The 46 materials of the Dense Material Segmentation data set (Upchurch and Niu, 2022)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Material:
    index: int
    """The value in our label images: DMS-46's output index."""
    taxonomy_id: int
    """The value in the DMS data set's own label files."""
    name: str
    color: tuple[int, int, int]


MATERIALS = (
    Material(0, 1, "hide", (188, 188, 137)),
    Material(1, 2, "bone", (0, 188, 0)),
    Material(2, 3, "brick", (188, 188, 0)),
    Material(3, 4, "cardboard", (0, 0, 188)),
    Material(4, 5, "carpet", (188, 0, 188)),
    Material(5, 6, "ceilingtile", (0, 188, 188)),
    Material(6, 7, "ceramic", (241, 241, 241)),
    Material(7, 8, "chalkboard", (0, 137, 137)),
    Material(8, 9, "clutter", (225, 0, 0)),
    Material(9, 10, "concrete", (137, 188, 0)),
    Material(10, 11, "cork", (225, 188, 0)),
    Material(11, 12, "engineeredstone", (137, 0, 188)),
    Material(12, 13, "fabric", (137, 188, 188)),
    Material(13, 15, "fire", (225, 188, 188)),
    Material(14, 16, "foliage", (0, 137, 0)),
    Material(15, 17, "food", (188, 137, 0)),
    Material(16, 18, "fur", (137, 225, 188)),
    Material(17, 19, "gemstone", (188, 137, 188)),
    Material(18, 20, "glass", (0, 137, 188)),
    Material(19, 21, "hair", (188, 225, 0)),
    Material(20, 23, "ice", (188, 225, 188)),
    Material(21, 24, "leather", (137, 137, 0)),
    Material(22, 26, "metal", (137, 225, 0)),
    Material(23, 27, "mirror", (225, 225, 0)),
    Material(24, 29, "paint", (225, 137, 188)),
    Material(25, 30, "paper", (0, 225, 0)),
    Material(26, 32, "photograph", (0, 0, 137)),
    Material(27, 33, "clearplastic", (188, 0, 0)),
    Material(28, 34, "plastic", (0, 188, 137)),
    Material(29, 35, "rubber", (188, 0, 137)),
    Material(30, 36, "sand", (0, 0, 225)),
    Material(31, 37, "skin", (225, 188, 137)),
    Material(32, 38, "sky", (0, 188, 225)),
    Material(33, 39, "snow", (188, 188, 225)),
    Material(34, 41, "soil", (225, 0, 137)),
    Material(35, 43, "stone", (225, 225, 188)),
    Material(36, 44, "polishedstone", (137, 0, 225)),
    Material(37, 46, "tile", (137, 188, 225)),
    Material(38, 47, "wallpaper", (225, 188, 225)),
    Material(39, 48, "water", (0, 137, 225)),
    Material(40, 49, "wax", (188, 137, 137)),
    Material(41, 50, "whiteboard", (188, 188, 188)),
    Material(42, 51, "wicker", (188, 225, 137)),
    Material(43, 52, "wood", (137, 0, 0)),
    Material(44, 53, "treewood", (188, 137, 225)),
    Material(45, 56, "asphalt", (137, 137, 137)),
)
INDEX_OF = {material.name: material.index for material in MATERIALS}
MIRROR = INDEX_OF["mirror"]
GLASS = INDEX_OF["glass"]
UNKNOWN = 255
