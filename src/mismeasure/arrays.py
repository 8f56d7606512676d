"""Array types for annotations."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
