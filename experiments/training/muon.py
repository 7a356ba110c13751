"""The Muon optimiser, batched over matrices of equal shape. This module requires torch.

The update is that of `torch.optim.Muon` with its defaults. That class processes each matrix separately, and computes in
bfloat16, which most CPUs only emulate.
"""

import collections
import math
from collections.abc import Iterable

import torch

_MOMENTUM = 0.95
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_STEP_COUNT = 5
_MIN_NORM = 1e-7


class BatchedMuon(torch.optim.Optimizer):
    """Nesterov momentum whose update of each matrix is approximately orthogonalised.

    Args:
        matrices: The weights. One with more than two dimensions is a stack of matrices.
        learning_rate: The step size.
        weight_decay: The coefficient of decoupled weight decay.
    """

    def __init__(self, matrices: Iterable[torch.Tensor], learning_rate: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": learning_rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Update every matrix from its `grad`."""
        [group] = self.param_groups
        matrices_by_shape = collections.defaultdict(list)
        for matrix in group["params"]:
            matrices_by_shape[matrix.shape].append(matrix)
        for (*_, row_count, column_count), matrices in matrices_by_shape.items():
            gradients = torch.stack([matrix.grad for matrix in matrices])
            state = self.state[matrices[0]]  # holds the momenta of all matrices of this shape
            if not state:
                state["momenta"] = torch.zeros_like(gradients)
            momenta = state["momenta"].lerp_(gradients, 1 - _MOMENTUM)
            updates = _orthogonalise_matrices(gradients.lerp(momenta, _MOMENTUM).flatten(0, -3)).view_as(gradients)
            updates *= math.sqrt(max(1, row_count / column_count))
            updates += group["weight_decay"] * torch.stack(matrices)
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.sub_(update, alpha=group["lr"])


def _orthogonalise_matrices(matrices: torch.Tensor) -> torch.Tensor:
    """Move the singular values of `[K, rows, columns]` `matrices` towards 1 by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise_matrices(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    matrices = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp(min=_MIN_NORM)
    for _ in range(_NEWTON_SCHULZ_STEP_COUNT):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    return matrices
