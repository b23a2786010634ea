import msgspec
import pytest

from mirror_perception.core.errors import ModelError
from mirror_perception.mapping.classifier import (
    WEIGHTS_FILE,
    Classifier,
    ClassifierWeights,
    shipped_classifier,
)
from mirror_perception.mapping.evidence import Cue, Evidence
from mirror_perception.mapping.states import LIKELY


def floor_length(twins, missing):
    """A door-sized detection into which the floor runs. Only symmetry can tell what it is."""
    evidence = Evidence()
    for cue in Cue.DETECTED, Cue.SIZE, Cue.FRAMED, Cue.IN_WALL, Cue.FLOOR_RUNS_IN:
        evidence.add(cue, 1, 4)
    for cue in Cue.ON_PLANE, Cue.NO_READING, Cue.SHALLOW, Cue.SILL, Cue.LOWER_EDGE, Cue.JAMB:
        evidence.add(cue, 0, 4)
    evidence.add(Cue.TWINS_IN_ROOM, twins, 4)
    evidence.add(Cue.MISSING_IN_ROOM, missing, 4)
    return shipped_classifier()(evidence)


def test_symmetry_tells_a_floor_length_mirror_from_a_doorway():
    assert floor_length(twins=0.8, missing=0).barrier > LIKELY
    assert floor_length(twins=0, missing=0.9).opening > 0.9
    assert sum(floor_length(twins=0.3, missing=0.3)) == pytest.approx(1)


def test_weights_for_other_cues_are_refused():
    weights = msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=ClassifierWeights)
    with pytest.raises(ModelError, match="make fitting"):
        Classifier(msgspec.structs.replace(weights, cues=weights.cues[::-1]))
