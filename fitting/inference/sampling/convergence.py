"""The layout of the chains, and their convergence diagnostics (Vehtari et al., 2021)."""

from typing import NamedTuple

import numpy as np

from fourinarow_env.runtime.array_types import Floats

# The likelihood is cheapest for many points at once, so there are many short chains.
CHAIN_COUNT = 16
DRAWS_PER_CHAIN = 64
# R-hat is about sqrt(1 + 2 * chains / ESS), so with 16 chains the usual limit of 1.01 would require an ESS of 1,600.
MAX_R_HAT = 1.05
MIN_ESS = 400


class Convergence(NamedTuple):
    """The worst rank-normalised split R-hat and bulk effective sample size over all parameters."""

    r_hat: float
    ess: float

    @property
    def is_sufficient(self) -> bool:
        """Whether both diagnostics are within their limits."""
        return self.r_hat <= MAX_R_HAT and self.ess >= MIN_ESS


def measure_convergence(draws: Floats) -> Convergence:
    """Compute the diagnostics of `[chains, draws, D]` `draws`."""
    # A parameter whose draws are all on one bound has no variance, and no diagnostics.
    draws = draws[..., np.ptp(draws, axis=(0, 1)) > 0]
    if not draws.size:
        return Convergence(r_hat=1.0, ess=float(CHAIN_COUNT * DRAWS_PER_CHAIN))
    from arviz_stats.base.array import BaseArray  # slow to import

    array_stats = BaseArray()
    r_hats = array_stats.rhat(draws, chain_axis=0, draw_axis=1)
    sample_sizes = array_stats.ess(draws, chain_axis=0, draw_axis=1, method="bulk")
    return Convergence(float(np.nanmax(r_hats, initial=1)), float(np.min(sample_sizes)))
