"""Reads the authors' `MirrorNet.pth`."""

from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from mirror_perception.core.errors import ModelError
from mirror_perception.core.files import sha256
from mirror_training.checkpoint import Checkpoint, read_tensors
from mirror_training.export.folders import IMPORTED
from mirror_training.networks.mirrornet import MirrorNet
from mirror_training.networks.transfer import Rule, transfer

PAGE = "https://mhaiyang.github.io/ICCV2019_MirrorNet/index.html"
TERMS = (
    "MirrorNet is by Yang, Mei, Xu, Wei, Yin and Lau (ICCV 2019), who ask to be cited. Their code "
    "has BSD-style terms. We know of none stated for the weights, or for the MSD data set that "
    f"they were trained on, so ask the authors before commercial use: {PAGE}"
)

_BLOCK_PARTS = {
    "body.0.conv": "0.0.0.0",
    "body.0.norm": "0.0.0.1",
    "body.1.conv": "0.0.0.3",
    "body.1.norm": "0.0.0.4",
    "body.2.conv": "0.0.1",
    "body.2.norm": "0.0.2",
    "shortcut.conv": "0.1.0",
    "shortcut.norm": "0.1.1",
}
_RULES: list[Rule] = [
    (r"(body\.\d|shortcut)\.(conv|norm)", lambda match: _BLOCK_PARTS[match[0]]),
    # Their lists count from 1.
    (r"(stages|levels|narrow|blocks|local|context)\.(\d)", lambda m: f"{m[1]}_{int(m[2]) + 1}"),
    (r"backbone\.stem\.0", "layer0"),
    (r"backbone\.stages_1", "layer1.1"),
    (r"backbone\.stages_", "layer"),
    (r"squeeze", "ChannelGate.mlp.1"),
    (r"excite", "ChannelGate.mlp.3"),
    (r"spatial\.", "SpatialGate.spatial."),
    (r"(spatial|blocks_\d)\.norm", r"\1.bn"),
    (r"(layer0|narrow_\d|resample)\.conv", r"\1.0"),
    (r"(layer0|narrow_\d|resample)\.norm", r"\1.1"),
    (r"levels_(\d)\.resample", r"up_\1"),
    (r"levels_(\d)\.attention", r"cbam_\1"),
    (r"levels_(\d)\.predict", r"layer\1_predict"),
    (r"levels_", "contrast_"),
    (r"narrow_", "conv"),
    (r"blocks_", "contrast_block_"),
    (r"gather|attention", "cbam"),
]


def read_mirrornet(path: Path) -> Checkpoint:
    stored = read_tensors(path)
    if isinstance(stored, Mapping):
        stored = stored.get("state_dict", stored)
    if not isinstance(stored, Mapping) or not all(
        isinstance(key, str) and isinstance(value, Tensor) for key, value in stored.items()
    ):
        raise ModelError(f"{path} is not a set of named weights; get MirrorNet.pth from {PAGE}")
    network = MirrorNet()
    differences = transfer(network, stored, _RULES)
    if not differences.fit or differences.unused:
        raise ModelError(f"{path} is not the authors' MirrorNet: {differences}")
    if broken := [key for key, value in stored.items() if not value.isfinite().all()]:
        raise ModelError(f"{path} is damaged: {broken[0]} has values that are not finite")
    origin = f"{IMPORTED}{path.name}, SHA-256 {sha256(path)}."
    return Checkpoint(network.name, {}, network.state_dict(), origin, TERMS)
