"""Opens manifests of format 1, which releases up to 0.3.0 wrote.

They have margins around the threshold in place of a calibration. Format 2 needs no change.
"""

from typing import Annotated

import msgspec

from mirror_perception.core.odds import logit
from mirror_perception.inference.models.manifest import FORMAT, Calibration, Manifest

_Share = Annotated[float, msgspec.Meta(ge=0, lt=1)]


class _Retired(msgspec.Struct):
    """The keys that later formats lack."""

    margins: tuple[_Share, _Share] = (0.0, 0.0)


def upgraded_manifest(text: str) -> Manifest:
    """The margins become a calibration that gives the same regions at a threshold of 0.5."""
    above, below = msgspec.json.decode(text, type=_Retired).margins
    seed = float(logit((1 + above) / 2))
    finding = "by the margins of its format 1 manifest"
    calibration = Calibration((1 - below) / 2, 0.0, -seed, 1.0, 0.0, finding)
    return msgspec.structs.replace(
        msgspec.json.decode(text, type=Manifest),
        format=FORMAT,
        calibration=calibration if above or below else None,
    )
