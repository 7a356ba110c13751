"""Greedy selection of the boards whose moves best predict one quantity, over S players from a prior.

The criterion is the error of the best predictor that is linear in the one-hot moves. It needs only each player's move
probabilities, so it applies to any model and to a prior with several modes, and it bounds the expected posterior
variance from above.

A player is described by K features, which are the principal components of the move probabilities. They have mean 0
and identity covariance over the prior. A board's move is a noisy linear measurement of them, with `[R, K]` loadings
for which the noise has identity covariance. Selecting a board updates the features' covariance as in a Kalman filter.
"""

from collections.abc import Callable

import numpy as np

from fourinarow_env import InputError
from fourinarow_env.rules.symmetry import apply_symmetries
from fourinarow_env.runtime.array_types import Boards, Bools, Float32s, Floats, Ints

_MAX_FEATURE_COUNT = 64
_MIN_PLAYERS_PER_FEATURE = 16  # with fewer, the features would fit the sampling error of the quantity
_LOADING_RANK = 6  # each further direction of a board's move typically has under 0.5% of variance between players
_MAX_EXPLAINED_FRACTION = 0.99  # keeps the loadings finite for a move that the player determines


def compute_features(probabilities: Float32s) -> Float32s:
    """Return the `[S, K]` features of the players, from their `[N, 36, S]` `probabilities` on a sample of boards."""
    player_count = probabilities.shape[2]
    deviations = _standardise_probabilities(probabilities).reshape(-1, player_count)
    feature_count = min(_MAX_FEATURE_COUNT, player_count // _MIN_PLAYERS_PER_FEATURE)
    _, eigenvectors = np.linalg.eigh(deviations.T @ deviations)
    return eigenvectors[:, -feature_count:] * player_count**0.5


def compute_loadings(probabilities: Float32s, features: Float32s) -> Float32s:
    """Return the `[N, R, K]` loadings of boards, from the `[N, 36, S]` `probabilities` and the `[S, K]` `features`."""
    covariances = _standardise_probabilities(probabilities) @ features / len(features)
    # The standardised move has unit variance in every direction, so an eigenvalue is an explained fraction.
    eigenvalues, eigenvectors = np.linalg.eigh(covariances @ covariances.mT)
    noise_variances = 1 - eigenvalues[:, -_LOADING_RANK:, None].clip(max=_MAX_EXPLAINED_FRACTION)
    return eigenvectors[..., -_LOADING_RANK:].mT @ covariances / np.sqrt(noise_variances)


def select_greedily(
    boards: Boards, loadings: Float32s, target: Floats, count: int, on_progress: Callable[[int], object]
) -> tuple[Ints, Floats]:
    """Select boards one at a time, each for the largest reduction in the variance of a quantity.

    Args:
        boards: `[N, 2]` candidates. One that can precede or follow a selected board in a game is not selected.
        loadings: Their `[N, R, K]` loadings.
        target: `[K]` covariances of the quantity with the features.
        count: The number of boards to select.
        on_progress: Called with 1 after each selection.

    Returns:
        The `[count]` indices of the selected boards, and the variance that the boards up to each one explain.

    Raises:
        InputError: There are too few candidates.
    """
    covariance = np.eye(len(target), dtype=np.float32)
    is_available = np.ones(len(boards), np.bool_)
    indices: list[int] = []
    reductions = []
    while len(indices) < count:
        if not is_available.any():
            raise InputError(
                f"count={count}, but after {len(indices)} boards every other candidate precedes or follows one of "
                "them in a game. Use more candidates"
            )
        feature_covariances = (loadings.reshape(-1, len(target)) @ covariance).reshape(loadings.shape)
        move_covariances = feature_covariances @ loadings.mT + np.eye(loadings.shape[1])
        target_covariances = feature_covariances @ target
        coefficients = np.linalg.solve(move_covariances, target_covariances[..., None])[..., 0]
        gains = np.where(is_available, np.vecdot(target_covariances, coefficients), -np.inf)
        index = int(gains.argmax())
        kalman_gain = np.linalg.solve(move_covariances[index], feature_covariances[index]).T
        covariance -= kalman_gain @ feature_covariances[index]
        is_available &= ~_is_nested(boards, boards[index])
        indices.append(index)
        reductions.append(gains[index])
        on_progress(1)
    return np.array(indices), np.cumsum(reductions)


def _standardise_probabilities(probabilities: Float32s) -> Float32s:
    """Subtract the mean over players from `[N, 36, S]` `probabilities`, and divide by its square root."""
    means = probabilities.mean(axis=2, keepdims=True)
    return (probabilities - means) / np.sqrt(np.where(means > 0, means, 1))


def _is_nested(boards: Boards, board: Ints) -> Bools:
    """Return the `[N]` mask of the `boards` that contain, or are contained in, a symmetric image of `[2]` `board`."""
    images = apply_symmetries(board[None])
    common_stones = boards[:, None] & images
    return ((common_stones == images).all(axis=2) | (common_stones == boards[:, None]).all(axis=2)).any(axis=1)
