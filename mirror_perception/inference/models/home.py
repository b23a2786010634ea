"""The folder that holds installed models, backbones and engines."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from mirror_perception.core.errors import ModelError


def home() -> Path:
    folder = os.environ.get("MIRROR_PERCEPTION_HOME") or user_cache_path("mirror_perception")
    return Path(folder).expanduser()


@contextmanager
def writing_at_home(what: str) -> Iterator[None]:
    """Turns a full disk or a read-only folder into an error that says what to do."""
    try:
        yield
    except OSError as error:
        raise ModelError(
            f"{what} cannot be written to {home()} ({error.strerror}); "
            "set MIRROR_PERCEPTION_HOME to a writable folder with 1 GB free"
        ) from error
