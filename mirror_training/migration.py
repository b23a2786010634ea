"""Opens checkpoints of format 1, which releases up to 0.3.0 wrote.

`compact` was only heads then. They fit into today's network, on the pretrained backbone and with
zeros for each input that they did not have, and give the same answers there.
"""

import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mirror_training.networks.compact import Compact
from mirror_training.networks.dinov2 import WIDTH, pretrained
from mirror_training.networks.heads import GRID

_NEW_INPUT = re.compile(r"(tokens\.1\.conv|material\.token)\.weight$")
"""These read one more of the backbone's blocks now, before the two that they knew."""


def upgraded_checkpoint(stored: dict[str, Any], backbone_folder: Path | None) -> dict[str, Any]:
    """A run of `compact` loses its optimiser, since its recipe is gone. It can be started from."""
    if stored["network"] != "compact":
        return stored
    arguments = {"classes": [], "judges": 1} | stored["arguments"]
    network = Compact(**arguments)
    network.backbone = pretrained(GRID, backbone_folder)
    if network.material is not None:
        torch.nn.init.zeros_(network.material.scene.weight)
    weights = {k: v for k, v in network.state_dict().items() if not k.startswith("mirror.")}
    for old, tensor in stored["weights"].items():
        name = _renamed(old)
        weights[name] = _widened(tensor) if _NEW_INPUT.search(name) else tensor
    return stored | {"arguments": arguments, "weights": weights, "training": None}


def _renamed(name: str) -> str:
    name = re.sub(r"^mirror\.others\.(\d+)", lambda m: f"mirror.judges.{int(m[1]) + 1}", name)
    first = r"^mirror\.(?=tokens|depth|merge|context|objects|coarse)"
    name = re.sub(first, "mirror.judges.0.", name)
    return name.replace("material.1.", "material.token.").replace("material.4.", "material.out.")


def _widened(weight: Tensor) -> Tensor:
    return torch.cat([torch.zeros_like(weight[:, :WIDTH]), weight], dim=1)
