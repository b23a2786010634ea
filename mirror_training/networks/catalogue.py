"""The networks by name."""

from collections.abc import Callable

from mirror_training.networks.base import Network
from mirror_training.networks.compact import Compact
from mirror_training.networks.dms46 import Dms46
from mirror_training.networks.large import Large
from mirror_training.networks.mirrornet import MirrorNet

NETWORKS: dict[str, Callable[..., Network]] = {
    network.name: network for network in (Compact, Large, MirrorNet, Dms46)
}
