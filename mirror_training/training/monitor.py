"""TensorBoard: loss curves, validation scores and sample predictions."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from mirror_perception.core.arrays import Array
from mirror_perception.core.colors import material_colors, overlay
from mirror_perception.inference.models.inputs import fit_color, fit_labels, network_inputs
from mirror_training.datasets.labelled import Example, Source
from mirror_training.evaluation.masks import MaskScores
from mirror_training.evaluation.materials import MaterialScores
from mirror_training.networks.base import Network

_MOST_SCORED, _MOST_SHOWN = 200, 4
_TILE = (256, 192)


class Monitor:
    def __init__(
        self,
        folder: Path,
        first_step: int,
        network: Network,
        source: Source,
        *,
        is_validation: bool,
    ) -> None:
        """Predictions are shown for `source`, and scored only if it is validation data."""
        self._writer = SummaryWriter(str(folder), purge_step=first_step + 1)
        self._network = network
        self._source, self._is_validation = source, is_validation
        most = _MOST_SCORED if is_validation else _MOST_SHOWN
        self._names = source.names[:: -(-len(source.names) // most)]
        self._losses: dict[str, list[float]] = defaultdict(list)

    def add_losses(self, losses: dict[str, float]) -> None:
        for name, value in losses.items():
            self._losses[name].append(value)

    def write_curves(self, step: int, rate: float) -> float:
        """Writes the mean losses since the last call, and returns their total."""
        means = {name: float(np.mean(values)) for name, values in self._losses.items()}
        self._losses.clear()
        for name, value in {**means, "total": sum(means.values())}.items():
            self._writer.add_scalar(f"loss/{name}", value, step)
        self._writer.add_scalar("rate", rate, step)
        return sum(means.values())

    def write_predictions(self, step: int) -> None:
        masks, materials, shown = MaskScores(), MaterialScores(self._network.classes), []
        for example in map(self._source.read, self._names):
            outputs = self._network.predict(
                network_inputs(self._network.inputs, example.color, example.depth)
            )
            found = {name: batch[0] for name, batch in outputs.items()}
            if "mirror" in found and example.mask is not None:
                mask = fit_labels(found["mirror"], example.mask.shape[::-1]) >= 0.5
                masks.add(mask, example.mask)
            if "materials" in found and example.materials is not None:
                labels = fit_labels(found["materials"], example.materials.shape[::-1])
                materials.add(labels, example.materials)
            has_mirror = example.mask is not None and bool(example.mask.any())
            shown.append((not has_mirror, _strip(example, found)))
        strips = [strip for _, strip in sorted(shown, key=lambda entry: entry[0])[:_MOST_SHOWN]]
        self._writer.add_image("label and prediction", np.vstack(strips), step, dataformats="HWC")
        scores = {"pooled IoU": masks.pooled_iou, "mean class accuracy": materials.mean_accuracy}
        for name, score in scores.items():
            if self._is_validation and score is not None:
                self._writer.add_scalar(f"validation/{name}", score, step)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()


def _strip(example: Example, found: dict[str, Array]) -> Array:
    """The picture, then for each output its label and the prediction."""
    tiles, nothing = [fit_color(example.color, _TILE)], np.zeros((1, 1), np.uint8)
    if "mirror" in found:
        for mask in (nothing if example.mask is None else example.mask, found["mirror"] >= 0.5):
            tiles.append(overlay(tiles[0], fit_labels(mask.astype(np.uint8), _TILE) > 0))
    if "materials" in found:
        for labels in (
            ~nothing if example.materials is None else example.materials,
            found["materials"],
        ):
            tiles.append(material_colors(fit_labels(labels, _TILE)))
    return np.hstack(tiles)
