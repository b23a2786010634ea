from itertools import islice

import msgspec
import numpy as np

from mirror_perception.mapping.classifier import Classifier, ClassifierWeights
from mirror_training.scenes.random_drives import RandomDrive
from mirror_training.training import classifier_weights, surface_examples
from mirror_training.training.classifier_weights import Batch


def test_written_weights_give_the_runtime_what_was_learnt(tmp_path, monkeypatch):
    monkeypatch.setattr(classifier_weights, "_STEPS", 200)
    examples = surface_examples.of_cases(0)
    network = classifier_weights.fit([Batch.of("cases", lambda: examples)])
    classifier_weights.write(network, "a test", tmp_path / "weights.json")
    weights = msgspec.json.decode((tmp_path / "weights.json").read_bytes(), type=ClassifierWeights)
    answers = [each.answer for each in examples]
    given = [np.argmax(Classifier(weights)(each.evidence)) for each in examples]
    assert {surface_examples.MIRROR, surface_examples.OPENING} <= set(answers)
    assert np.mean(np.equal(given, answers)) > 0.9


def test_a_seed_gives_one_building_and_one_drive():
    first, again, other = (RandomDrive(seed, is_varied=True) for seed in (3, 3, 4))
    assert first.plan.walls == again.plan.walls != other.plan.walls
    for ours, theirs in islice(zip(first.moments(1), again.moments(1), strict=True), 3):
        assert np.array_equal(ours.frame.depth.raw, theirs.frame.depth.raw)
