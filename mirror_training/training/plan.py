"""What a training run is asked to do. The defaults are each paper's recipe."""

from dataclasses import dataclass, field, replace
from typing import Any

from mirror_perception.core.errors import InputError


@dataclass(frozen=True)
class Plan:
    network: str
    batch_size: int
    """Over all processes and accumulated passes."""
    rate: float
    epochs: int | None = None
    steps: int | None = None
    """In place of epochs."""
    accumulate: int = 1
    seed: int = 0
    mixed_precision: str = "auto"
    pretrained: bool = True
    start: str | None = None
    """The weights to fine-tune: `compact`, `large`, or a folder that holds a checkpoint."""
    keep: float = 0.0
    """The share of those in the result, so that it does not forget."""
    unbend: float = 0.0
    """The share of the way that `compact`'s backbone first goes back to the pretrained one, which
    then anchors its features. With 0, the starting weights anchor them."""
    teachers: tuple[str, ...] = ()
    """Models whose answers are learnt beside the labels, and where there are none."""
    materials_only: bool = False
    arguments: dict[str, Any] = field(default_factory=dict)
    """Of the network."""

    def step_count(self, items: int) -> int:
        return self.steps or -(-(self.epochs or 1) * items // self.batch_size)


DEFAULTS = {
    "compact": Plan("compact", batch_size=8, rate=1e-3, steps=5000),
    "large": Plan("large", batch_size=8, rate=3e-3, steps=2500),
    "mirrornet": Plan(
        "mirrornet",
        batch_size=10,
        rate=1e-3,
        epochs=160,
        arguments={
            "backbone": "resnext101",
            "size": 384,
            "contrast": True,
            "blocks": 4,
            "scales": 4,
        },
    ),
    "dms46": Plan(
        "dms46",
        batch_size=64,
        rate=1e-3,
        epochs=60,
        arguments={"backbone": "resnet50s", "size": 512},
    ),
}
_FINE_TUNING = {
    "compact": replace(DEFAULTS["compact"], rate=3e-4, steps=300, keep=0.55),
    "large": replace(DEFAULTS["large"], rate=5e-4, steps=400, keep=0.55),
}
_TAUGHT = replace(DEFAULTS["compact"], rate=6e-4, steps=1200)
_OURS = ("compact", "large")
_LIMITED = {
    "start": ("--start", _OURS),
    "materials_only": ("--materials-only", _OURS),
    "teachers": ("--teacher", ("compact",)),
    "unbend": ("--unbend", ("compact",)),
}
"""Each setting's option, and the networks that have it."""
NETWORK_OPTIONS = tuple(DEFAULTS["mirrornet"].arguments)


def make_plan(network: str, **asked: Any) -> Plan:
    """The network's default plan, changed by each value that is not None."""
    default = DEFAULTS[network]
    asked = {name: value for name, value in asked.items() if value is not None}
    arguments = {name: asked.pop(name) for name in NETWORK_OPTIONS if name in asked}
    if foreign := sorted(set(arguments) - set(default.arguments)):
        raise InputError(f"{network} has no setting {foreign[0]}")
    if arguments.get("size", 32) % 32:
        raise InputError(f"size must be a multiple of 32, not {arguments['size']}")
    if network in _OURS and not asked.get("pretrained", True):
        raise InputError(f"{network} has frozen blocks, so it cannot start untrained")
    for name, (option, networks) in _LIMITED.items():
        if name in asked and network not in networks:
            only = " and ".join(networks)
            raise InputError(f"only {only} can be trained with {option}, not {network}")
    for name in ("keep", "unbend", "materials_only"):
        if name in asked and "start" not in asked:
            option = name.replace("_", "-")
            raise InputError(f"--{option} needs weights to start from: --start {network}")
    if "teachers" in asked:
        asked["teachers"] = tuple(asked["teachers"])
    if "materials_only" in asked:
        default = replace(default, rate=1e-3, steps=1200)
    elif "start" in asked:
        default = _TAUGHT if "teachers" in asked else _FINE_TUNING[network]
    if "epochs" in asked or "steps" in asked:
        default = replace(default, epochs=None, steps=None)
    return replace(default, **asked, arguments=default.arguments | arguments)
