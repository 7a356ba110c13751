"""Aliases for the array types that cross package boundaries."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Boards = NDArray[np.int64]  # [N, 2]: Black's and White's bitboards; bit t is square t
BoardsLike = Boards | Sequence[Sequence[int]]  # as users pass them, such as a list of `Board`
Seeds = NDArray[np.uint64]  # [N]
Squares = NDArray[np.int64]  # [N]
Ints = NDArray[np.int64]
Int8s = NDArray[np.int8]
Floats = NDArray[np.float64]
Float32s = NDArray[np.float32]
Bools = NDArray[np.bool_]
Records = NDArray[np.void]  # a structured array; see `records.py`
