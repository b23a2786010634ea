"""What comes out of the pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_perception.core.materials import GLASS, MIRROR, UNKNOWN
from mirror_perception.core.mirror import MASK_LEVELS, Kind, Mirror, Rejection, Sighting
from mirror_perception.core.pose import CameraMount
from mirror_perception.correction.depth import correct, obstacles
from mirror_perception.detection.picture import Picture
from mirror_perception.detection.segmenter import Segmentation
from mirror_perception.mapping.view import View


@dataclass(frozen=True, eq=False)
class Result:
    """Images are (H, W), at the frame's size."""

    mask: Array
    """bool: the solid surfaces, mirrors and glass alike. Depth outside it is the input's."""
    mirrors: list[Mirror]
    """Those in view, in the optical frame."""
    depth: Depth | None
    """Corrected, in the input's type and unit."""
    materials: Array | None = None
    """uint8 material indices."""
    probability: Array | None = None
    """float32: the mirror model's own opinion."""
    refined: Array | None = None
    """float32: that opinion after the CRF, if it ran."""
    sightings: Sequence[Sighting] = ()
    rejections: Sequence[Rejection] = ()
    mount: CameraMount = CameraMount(None)  # noqa: RUF009
    is_mount_measured: bool = False
    view: View | None = None
    """Of a frame of a video."""
    glass: Array | None = None
    """float32: the probability of clear glass. Depth is not corrected for it."""
    solid_glass: Array | None = None
    """bool: the part of `mask` that the map knows as glass. None if there is none in view."""

    @property
    def mask_image(self) -> Array:
        """uint8: 255 on mirrors, 127 on solid glass, else 0."""
        image = self.mask * np.uint8(MASK_LEVELS[Kind.MIRROR])
        if self.solid_glass is not None:
            image[self.solid_glass] = MASK_LEVELS[Kind.GLASS]
        return image

    @property
    def glass_mask(self) -> Array | None:
        """bool: solid glass, and where glass is likelier than not, outside the mirrors."""
        if self.glass is None:
            return self.solid_glass
        likely: Array = (self.glass >= 0.5) & ~self.mask
        return likely if self.solid_glass is None else likely | self.solid_glass

    def with_surfaces(self, labels: Array) -> Array:
        """Material labels that say "mirror" exactly on the mirrors, and "glass" on solid glass."""
        labels = np.where(labels == MIRROR, np.uint8(UNKNOWN), labels)
        labels[self.mask] = MIRROR
        if self.solid_glass is not None:
            labels[self.solid_glass] = GLASS
        return labels

    @property
    def picture(self) -> Picture:
        """Unless it is clear, no new mirror could have been found."""
        return self.view.picture if self.view else Picture.CLEAR

    @cached_property
    def obstacles(self) -> Array:
        """float32 metres: `depth`, in which a mirror without a plane still blocks the way."""
        assert self.depth is not None
        return obstacles(self.depth, self.sightings)


def corrected(
    frame: Frame,
    sightings: Sequence[Sighting],
    seen: Segmentation | None = None,
    rejections: Sequence[Rejection] = (),
) -> Result:
    """The frame with these surfaces made solid. `seen` is its own segmentation, if it has one."""
    panes = [each for each in sightings if each.mirror.kind is Kind.GLASS]
    result = Result(
        _covered(frame, sightings),
        [sighting.mirror for sighting in sightings],
        frame.depth and correct(frame.depth, sightings),
        sightings=sightings,
        rejections=rejections,
        solid_glass=_covered(frame, panes) if panes else None,
    )
    if seen is None:
        return result
    if result.depth is None:
        result = replace(result, mask=seen.mask)
    return replace(
        result,
        materials=None if seen.materials is None else result.with_surfaces(seen.materials),
        probability=seen.probability,
        refined=seen.refined,
        glass=seen.glass,
    )


def _covered(frame: Frame, sightings: Sequence[Sighting]) -> Array:
    mask = np.zeros(frame.size[::-1], bool)
    for sighting in sightings:
        mask[sighting.region.window] |= sighting.region.inside
    return mask
