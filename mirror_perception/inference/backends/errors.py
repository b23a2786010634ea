"""The engines' errors share no base class, so each backend turns them all into one."""

from collections.abc import Iterator
from contextlib import contextmanager

from mirror_perception.core.errors import MirrorPerceptionError, ModelError


@contextmanager
def as_model_error(failure: str) -> Iterator[None]:
    try:
        yield
    except MirrorPerceptionError:
        raise
    except Exception as error:
        raise ModelError(f"{failure}: {error}") from error
