"""What comes out of the pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth
from mirror_perception.core.mirror import Mirror, Sighting
from mirror_perception.correction.depth import obstacles


@dataclass(frozen=True, eq=False)
class Result:
    """Images are (H, W), at the frame's size."""

    mask: Array
    """bool: the pixels of the mirrors. Depth outside it is the input's."""
    mirrors: list[Mirror]
    depth: Depth | None
    """Corrected, in the input's type and unit."""
    materials: Array | None = None
    """uint8 material indices."""
    probability: Array | None = None
    """float32: the mirror model's own opinion."""
    refined: Array | None = None
    """float32: that opinion after the CRF, if it ran."""
    sightings: Sequence[Sighting] = ()

    @cached_property
    def obstacles(self) -> Array:
        """float32 metres: `depth`, in which a mirror without a plane still blocks the way."""
        assert self.depth is not None
        return obstacles(self.depth, self.sightings)
