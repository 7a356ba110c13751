"""The gradient descent that both imitation trainers run. This module requires torch."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from fitting import Trials
from fourinarow_env.runtime.array_types import Ints
from fourinarow_env.runtime.progress import track_progress

_MAX_GRADIENT_NORM = 1.0


def get_unit_indices(trials: Trials) -> Ints:
    """Return the `[N]` index of the unit of each of `trials`, which selects its traits."""
    unit_indices = np.empty(len(trials), np.int64)
    for unit_index, rows in enumerate(trials.get_rows_by_unit().values()):
        unit_indices[rows] = unit_index
    return unit_indices


def minimise_loss(
    compute_loss: Callable[[Ints], Tensor],
    optimisers: Sequence[torch.optim.Optimizer],
    clipped_parameters: Sequence[Tensor],
    *,
    row_count: int,
    batch_size: int,
    epoch_count: int,
    warm_up_step_count: int,
    rng: np.random.Generator,
    show_progress: bool,
) -> None:
    """Run minibatch gradient descent, with learning rates that warm up and then decay linearly to 0.

    Args:
        compute_loss: Returns the loss of a batch of row indices.
        optimisers: The optimisers, whose learning rates are the peak ones.
        clipped_parameters: The parameters whose joint gradient norm is limited.
        row_count: The number of training examples.
        batch_size: The maximum number of rows in a batch.
        epoch_count: The number of passes over the rows.
        warm_up_step_count: The number of steps over which the learning rates increase.
        rng: The generator that shuffles the rows.
        show_progress: Whether to show a progress bar.
    """
    batch_count = math.ceil(row_count / batch_size)
    step_count = epoch_count * batch_count

    def compute_rate_factor(step: int) -> float:
        return min((step + 1) / warm_up_step_count, 1) * (1 - step / step_count)

    schedulers = [torch.optim.lr_scheduler.LambdaLR(optimiser, compute_rate_factor) for optimiser in optimisers]
    with track_progress("Training", step_count, show_progress) as on_progress:
        for _ in range(epoch_count):
            for rows in np.array_split(rng.permutation(row_count), batch_count):
                compute_loss(rows).backward()  # type: ignore[no-untyped-call]
                torch.nn.utils.clip_grad_norm_(clipped_parameters, _MAX_GRADIENT_NORM)
                for optimiser, scheduler in zip(optimisers, schedulers, strict=True):
                    optimiser.step()
                    optimiser.zero_grad()
                    scheduler.step()
                on_progress(1)
