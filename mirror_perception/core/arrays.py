"""The one array type used in annotations. Docstrings give shapes, types and units."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
