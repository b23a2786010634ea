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
    """The weights to fine-tune: `compact`, or a folder that holds a checkpoint."""
    keep: float = 0.0
    """The share of those in the result, so that it does not forget."""
    teachers: tuple[str, ...] = ()
    """Models whose answers stand in for the labels that a frame folder lacks."""
    materials_only: bool = False
    arguments: dict[str, Any] = field(default_factory=dict)
    """Of the network."""

    def step_count(self, items: int) -> int:
        return self.steps or -(-(self.epochs or 1) * items // self.batch_size)


DEFAULTS = {
    "compact": Plan("compact", batch_size=8, rate=1e-3, steps=5000),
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
_FINE_TUNING = replace(DEFAULTS["compact"], rate=3e-4, steps=300, keep=0.55)
_TAUGHT = replace(DEFAULTS["compact"], rate=6e-4, steps=1200)
_MATERIALS = replace(DEFAULTS["compact"], rate=1e-3, steps=1200)
_ONLY_COMPACT = {"start": "--start", "teachers": "--teacher", "materials_only": "--materials-only"}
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
    if network == "compact" and not asked.get("pretrained", True):
        raise InputError("half of compact's backbone is frozen, so it cannot start untrained")
    if network != "compact" and (foreign := [o for k, o in _ONLY_COMPACT.items() if k in asked]):
        raise InputError(f"only compact can be trained with {foreign[0]}, not {network}")
    if "keep" in asked and "start" not in asked:
        raise InputError("--keep needs weights to keep a share of: --start compact")
    if "teachers" in asked:
        asked["teachers"] = tuple(asked["teachers"])
    if "start" in asked:
        default = _TAUGHT if "teachers" in asked else _FINE_TUNING
    if "materials_only" in asked:
        if "start" not in asked:
            raise InputError("--materials-only needs a model to keep the rest of: --start compact")
        default = _MATERIALS
    if "epochs" in asked or "steps" in asked:
        default = replace(default, epochs=None, steps=None)
    return replace(default, **asked, arguments=default.arguments | arguments)
