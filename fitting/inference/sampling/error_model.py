"""A Gaussian process that predicts the error of one unit's emulated log-likelihood from a few measurements.

Two parameter sets have similar errors if the emulator predicts similar probabilities for them. Their distance is
therefore the root mean square difference of those log-probabilities, which needs no knowledge of the model, and is 0
along a parameter that has no effect.
"""

import numpy as np
from scipy.spatial.distance import cdist

from fourinarow_env.runtime.array_types import Float32s, Floats

# These maximise the marginal likelihood of the errors of the `main` emulator for the human-vs-human players.
_INDEPENDENT_VARIANCE = 0.05  # of the part of a move's error that is independent of the other moves
_SHARED_VARIANCE = 0.0002  # of the part that all moves share
_LENGTH_SCALE = 0.34  # nats
# In prior standard deviations. A larger error shows an unsuitable emulator, so it is left for the check by IBS to find.
_MAX_ERROR_SDS = 5


class ErrorModel:
    """The emulated minus the true log-likelihood of `move_count` moves, which is 0 before any measurement."""

    def __init__(self, move_count: int) -> None:
        self._prior_variance = move_count * _INDEPENDENT_VARIANCE + move_count**2 * _SHARED_VARIANCE
        self._log_probs = np.empty((move_count, 0), np.float32)
        self._errors = np.empty(0)
        self._noise_variances = np.empty(0)
        self._weights = np.empty(0)

    def add_measurements(self, log_probs: Float32s, errors: Floats, noise_variances: Floats) -> None:
        """Condition on the errors at K parameter sets.

        Args:
            log_probs: `[N, K]` emulated log-probabilities of the moves.
            errors: `[K]` unbiased estimates of the error.
            noise_variances: `[K]` variances of those estimates.
        """
        self._log_probs = np.hstack([self._log_probs, log_probs])
        self._errors = np.append(self._errors, errors)
        self._noise_variances = np.append(self._noise_variances, noise_variances)
        covariances = self._compute_covariances(self._log_probs) + np.diag(self._noise_variances)
        self._weights = np.linalg.pinv(covariances, hermitian=True) @ self._errors  # singular if there is no noise

    def predict_errors(self, log_probs: Float32s) -> Floats:
        """Return the `[S]` expected errors of the totals of `[N, S]` emulated `log_probs`."""
        max_error = _MAX_ERROR_SDS * self._prior_variance**0.5
        return (self._weights @ self._compute_covariances(log_probs)).clip(-max_error, max_error)

    def _compute_covariances(self, log_probs: Float32s) -> Floats:
        """Return the `[K, S]` prior covariances of the measured errors with those of `[N, S]` `log_probs`."""
        squared_distances = cdist(self._log_probs.T, log_probs.T, "sqeuclidean") / len(log_probs)
        return self._prior_variance / (1 + squared_distances / _LENGTH_SCALE**2)
