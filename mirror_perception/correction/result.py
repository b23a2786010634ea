"""What comes out of the pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_perception.core.materials import MIRROR, UNKNOWN
from mirror_perception.core.mirror import Mirror, Rejection, Sighting
from mirror_perception.core.pose import CameraMount
from mirror_perception.correction.depth import correct, obstacles
from mirror_perception.detection.picture import Picture
from mirror_perception.detection.segmenter import Segmentation
from mirror_perception.mapping.view import View


@dataclass(frozen=True, eq=False)
class Result:
    """Images are (H, W), at the frame's size."""

    mask: Array
    """bool: the pixels of the mirrors. Depth outside it is the input's."""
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

    @property
    def glass_mask(self) -> Array | None:
        """bool: where glass is likelier than not, outside the mirrors."""
        return None if self.glass is None else (self.glass >= 0.5) & ~self.mask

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
    """The frame with these mirrors made solid. `seen` is its own segmentation, if it has one."""
    mask, mirrors = np.zeros(frame.size[::-1], bool), [sighting.mirror for sighting in sightings]
    for sighting in sightings:
        mask[sighting.region.window] |= sighting.region.inside
    depth = frame.depth and correct(frame.depth, sightings)
    result = Result(mask, mirrors, depth, sightings=sightings, rejections=rejections)
    if seen is None:
        return result
    mask = seen.mask if depth is None else mask
    labels = None if seen.materials is None else with_mirrors(seen.materials, mask)
    return replace(
        result,
        mask=mask,
        materials=labels,
        probability=seen.probability,
        refined=seen.refined,
        glass=seen.glass,
    )


def with_mirrors(labels: Array, mask: Array) -> Array:
    """Material labels that say "mirror" exactly where the mask does."""
    return np.where(mask, np.uint8(MIRROR), np.where(labels == MIRROR, np.uint8(UNKNOWN), labels))
