"""The type of a NumPy array, for annotations. A docstring gives its shape and its elements."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
