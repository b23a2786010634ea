"""Loads weights that other projects stored under other names."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from torch import Tensor, nn

Rule = tuple[str, str | Callable[[re.Match[str]], str]]
"""A pattern in one of our names, and what stands in its place in theirs."""

_MOST_NAMED = 8
RESIDUAL_RULES: list[Rule] = [
    (r"stages\.(\d)", lambda match: f"layer{int(match[1]) + 1}"),
    (r"body\.(\d)\.conv", lambda match: f"conv{int(match[1]) + 1}"),
    (r"body\.(\d)\.norm", lambda match: f"bn{int(match[1]) + 1}"),
    (r"shortcut\.conv", "downsample.0"),
    (r"shortcut\.norm", "downsample.1"),
]
"""To torchvision's names for a ResNet's stages."""


@dataclass(frozen=True)
class Differences:
    """In their names."""

    missing: list[str]
    misshapen: list[str]
    unused: list[str]

    @property
    def fit(self) -> bool:
        return not self.missing and not self.misshapen

    def __str__(self) -> str:
        def some(keys: list[str]) -> str:
            rest = len(keys) - _MOST_NAMED
            return ", ".join(keys[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")

        kinds = {"missing": self.missing, "of another shape": self.misshapen, "extra": self.unused}
        return "; ".join(f"keys {kind}: {some(keys)}" for kind, keys in kinds.items() if keys)


def transfer(
    network: nn.Module, stored: Mapping[str, Tensor], rules: Sequence[Rule]
) -> Differences:
    """Loads `stored` into `network` if it fits."""
    ours = {k: v for k, v in network.state_dict().items() if "num_batches_tracked" not in k}
    names = {key: _renamed(key, rules) for key in ours}
    stored = _unwrapped(stored, next(iter(names.values())))
    present, used = {k: name for k, name in names.items() if name in stored}, set(names.values())
    differences = Differences(
        missing=[name for name in names.values() if name not in stored],
        misshapen=[
            f"{name} {list(stored[name].shape)} in place of {list(ours[key].shape)}"
            for key, name in present.items()
            if stored[name].shape != ours[key].shape
        ],
        unused=[name for name in stored if name not in used and "num_batches_tracked" not in name],
    )
    if differences.fit:
        network.load_state_dict({key: stored[name] for key, name in names.items()}, strict=False)
    return differences


def _renamed(key: str, rules: Sequence[Rule]) -> str:
    for pattern, replacement in rules:
        key = re.sub(pattern, replacement, key)
    return key


def _unwrapped(stored: Mapping[str, Tensor], first: str) -> Mapping[str, Tensor]:
    """Without the prefix that a wrapper, such as DataParallel's `module.`, puts on every key."""
    prefixes = [key.removesuffix(first) for key in stored if f".{key}".endswith(f".{first}")]
    prefix = min(prefixes, key=len, default="")
    return {key.removeprefix(prefix): value for key, value in stored.items()}
