"""Array types for annotations. They name the dtype for readers: NumPy's stubs lose track of it too often to check."""

from typing import Any

from numpy.typing import NDArray

Floats = NDArray[Any]  # float64
Integers = NDArray[Any]
