"""The probabilities of a posterior's modes, from noisy estimates of their evidence."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from fourinarow_env.runtime.array_types import Floats

_NOISE_SAMPLE_COUNT = 1000


def compute_mode_weights(log_evidences: ArrayLike, standard_errors: ArrayLike, rng: np.random.Generator) -> Floats:
    """Normalise `[K]` `log_evidences`, averaged over samples from `rng` of their noise, which has `standard_errors`.

    A mode that is behind only by the noise therefore keeps a substantial weight.
    """
    estimates = np.asarray(log_evidences, float)
    noise = np.asarray(standard_errors) * rng.standard_normal((_NOISE_SAMPLE_COUNT, len(estimates)))
    return softmax(estimates + noise, axis=1).mean(axis=0)
