"""The BayesElo model, fitted by Newton's method. `docs/methods/ratings.md` has its definition.

Internally, strengths are logits. The first mover wins with probability `expit(lead - width)` and the second with
`expit(-lead - width)`, where `lead` is the difference of their strengths plus the first mover's advantage, and `width`
is the draw width. The log-posterior is concave, so it has a single mode.

The parameter vector contains the P strengths, then the advantage, then the draw width.
"""

import dataclasses
import math

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import cg
from scipy.special import expit, log_expit

from experiments.statistics import Z_95
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Bools, Floats, Ints

_ELO_PER_LOGIT = 400 / math.log(10)
_PRIOR_STANDARD_DEVIATION = 1000  # of each rating, in Elo points
_PRIOR_PRECISION = (_ELO_PER_LOGIT / _PRIOR_STANDARD_DEVIATION) ** 2
_INITIAL_ADVANTAGE = 0
_INITIAL_DRAW_WIDTH = 0.2

_MAX_NEWTON_STEPS = 200
_NEWTON_DECREMENT_TOLERANCE = 1e-9
_CONJUGATE_GRADIENT_TOLERANCE = 1e-8
_LINE_SEARCH_TOLERANCE = 1e-12  # relative, to allow for rounding error in the log-posterior
_BISECTION_STEP_SIZES = 2 * 0.5 ** np.arange(12)

# With fewer points won or fewer lost than this, the posterior is too skewed for a symmetric interval.
_MIN_POINTS_FOR_SYMMETRY = 10
_EXTREME_SCORE_WEIGHT = 1e-6
_MIN_TOTAL_WEIGHT = 1e-9  # avoids division by zero in an anchored group
_ROWS_PER_BLOCK = 256  # bounds the size of temporary arrays


@dataclasses.dataclass(frozen=True, eq=False)
class RatingEstimate:
    """The posterior mode and its intervals, in Elo points.

    Attributes:
        elo: `[P]` ratings.
        low: `[P]` lower bounds of the 95% intervals, relative to the anchors of the player's group, or else to its
            centre.
        high: `[P]` upper bounds.
        advantage: The advantage of moving first.
        draw_width: The draw width.
    """

    elo: Floats
    low: Floats
    high: Floats
    advantage: float
    draw_width: float


def estimate_ratings(
    black_indices: Ints,
    white_indices: Ints,
    outcome_counts: Ints,
    groups: Ints,
    anchor_ratings: Floats,
    game_counts: Ints,
    points: Floats,
    fixed_advantage_and_width: tuple[float, float] | None = None,
) -> RatingEstimate:
    """Estimate the ratings of P players from the results of K pairings.

    Args:
        black_indices: `[K]` index of the player who moves first in each pairing.
        white_indices: `[K]` index of the player who moves second.
        outcome_counts: `[K, 3]` numbers of wins by Black, wins by White, and draws.
        groups: `[P]` label of each player's connected component.
        anchor_ratings: `[P]` fixed ratings in Elo points, and NaN for the players to estimate.
        game_counts: `[P]` number of games against other players.
        points: `[P]` points scored in those games.
        fixed_advantage_and_width: The advantage and the draw width in Elo points, or None to estimate them.

    Returns:
        The ratings and their intervals.

    Raises:
        InputError: Newton's method does not converge.
    """
    player_count = len(groups)
    is_anchor = ~np.isnan(anchor_ratings)
    initial_parameters = _compute_initial_parameters(groups, anchor_ratings)
    is_free = np.append(~is_anchor, [True, True])
    if fixed_advantage_and_width is not None:
        initial_parameters[player_count:] = np.divide(fixed_advantage_and_width, _ELO_PER_LOGIT)
        is_free[player_count:] = False
    posterior = _Posterior(black_indices, white_indices, outcome_counts, initial_parameters, is_free)
    mode = posterior.find_mode()

    points_from_extreme = np.minimum(points, game_counts - points)  # distance from a score of 0% or 100%
    centre_weights = _compute_centre_weights(groups, is_anchor, game_counts, points_from_extreme)
    strengths = mode[:player_count]
    group_centres = np.bincount(groups, centre_weights * strengths)
    elo = np.where(is_anchor, anchor_ratings, _ELO_PER_LOGIT * (strengths - group_centres[groups]))

    _, precision_matrix = posterior.compute_gradient_and_precision(mode)
    standard_errors = np.zeros(player_count)
    standard_errors[~is_anchor] = _compute_standard_errors(
        precision_matrix, groups[~is_anchor], centre_weights[~is_anchor]
    )
    skewed_indices = np.flatnonzero((points_from_extreme < _MIN_POINTS_FOR_SYMMETRY) & ~is_anchor)
    skew_factors = np.ones((2, player_count))
    skew_factors[0, skewed_indices] = posterior.compute_skew_factors(mode, skewed_indices, direction=-1)
    skew_factors[1, skewed_indices] = posterior.compute_skew_factors(mode, skewed_indices, direction=1)
    lower_margins, upper_margins = Z_95 * _ELO_PER_LOGIT * standard_errors * skew_factors
    advantage, draw_width = (_ELO_PER_LOGIT * mode[player_count:]).tolist()
    return RatingEstimate(elo, elo - lower_margins, elo + upper_margins, advantage, draw_width)


def _compute_initial_parameters(groups: Ints, anchor_ratings: Floats) -> Floats:
    """Start each free strength at the mean of its group's anchors, or at 0. This is also its prior mean."""
    is_anchor = ~np.isnan(anchor_ratings)
    anchor_counts = np.bincount(groups, is_anchor)
    anchor_means = np.bincount(groups, np.where(is_anchor, anchor_ratings, 0)) / anchor_counts.clip(1)
    initial_ratings = np.where(is_anchor, anchor_ratings, anchor_means[groups])
    return np.append(initial_ratings / _ELO_PER_LOGIT, [_INITIAL_ADVANTAGE, _INITIAL_DRAW_WIDTH])


def _compute_centre_weights(groups: Ints, is_anchor: Bools, game_counts: Ints, points_from_extreme: Floats) -> Floats:
    """Return the `[P]` weights of the players in their group's centre, which are 0 in a group with an anchor.

    Games do not identify a group's mean rating, so it is centred on a mean weighted by games played. A player with a
    score of 0% or 100% gets a negligible weight, since the variance of their rating would widen every other interval.
    """
    is_unanchored_group = np.bincount(groups, is_anchor) == 0
    weights = np.where(points_from_extreme > 0, game_counts, _EXTREME_SCORE_WEIGHT)
    weights = np.where(is_unanchored_group[groups], weights, 0)
    return weights / np.bincount(groups, weights).clip(_MIN_TOTAL_WEIGHT)[groups]


class _Posterior:
    """The log-posterior of the parameter vector, and its derivatives."""

    def __init__(
        self, black_indices: Ints, white_indices: Ints, outcome_counts: Ints, initial_parameters: Floats, is_free: Bools
    ) -> None:
        player_count = len(initial_parameters) - 2
        self._is_free = is_free
        self._initial_parameters = initial_parameters
        self._prior_precisions = np.append(np.full(player_count, _PRIOR_PRECISION), [0, 0])

        # One pseudo-count for each outcome between equal players keeps the advantage and the draw width finite, and
        # the width positive.
        black_indices = np.append(black_indices, 0)
        white_indices = np.append(white_indices, 0)
        outcome_counts = np.vstack([outcome_counts, [1, 1, 1]])
        self._draw_count = outcome_counts[:, 2].sum()

        # The probability of a draw is `exp(2 * width) - 1` times the product of both win probabilities, so a draw
        # counts as a win for each side.
        self._win_counts = (outcome_counts[:, :2] + outcome_counts[:, 2:]).T.ravel()
        self._design_matrix = _make_design_matrix(black_indices, white_indices, player_count)

    def find_mode(self) -> Floats:
        """Maximise the log-posterior by Newton's method with a backtracking line search."""
        parameters = self._initial_parameters
        for _ in range(_MAX_NEWTON_STEPS):
            gradient, precision_matrix = self.compute_gradient_and_precision(parameters)
            preconditioner = sparse.diags_array(1 / precision_matrix.diagonal())
            free_step, _ = cg(precision_matrix, gradient, rtol=_CONJUGATE_GRADIENT_TOLERANCE, M=preconditioner)
            if gradient @ free_step < _NEWTON_DECREMENT_TOLERANCE:
                return parameters
            step = np.zeros(len(parameters))
            step[self._is_free] = free_step
            log_posterior = self.compute_log_posterior(parameters)
            min_log_posterior = log_posterior - _LINE_SEARCH_TOLERANCE * abs(log_posterior)
            while self.compute_log_posterior(parameters + step) < min_log_posterior:
                step /= 2
            parameters = parameters + step
        raise InputError(
            f"the ratings did not converge in {_MAX_NEWTON_STEPS} Newton steps: "
            "the games contradict the anchor ratings by thousands of points"
        )

    def compute_skew_factors(self, mode: Floats, player_indices: Ints, direction: int) -> Floats:
        """Compute the factors that correct symmetric intervals for a skewed posterior.

        Each strength is shifted, with the other parameters fixed, until the log-posterior drops by `Z_95**2 / 2`.

        Args:
            mode: The parameter vector at the mode.
            player_indices: `[S]` indices of the strengths to shift.
            direction: -1 for the lower bound, or 1 for the upper bound.

        Returns:
            `[S]` ratios of that shift to the shift that the Gaussian approximation predicts.
        """
        player_count = len(player_indices)
        coefficients = self._design_matrix[:, player_indices].tocoo()
        logits = (self._design_matrix @ mode)[coefficients.row]
        win_counts = self._win_counts[coefficients.row]
        prior_offsets = (mode - self._initial_parameters)[player_indices]

        def compute_log_posterior_drops(shifts: Floats) -> Floats:
            shifted_logits = logits + coefficients.data * shifts[coefficients.col]
            likelihood_drops = win_counts * (log_expit(logits) - log_expit(shifted_logits))
            prior_drops = _PRIOR_PRECISION * shifts * (prior_offsets + shifts / 2)
            return np.bincount(coefficients.col, likelihood_drops, player_count) + prior_drops

        curvature_terms = coefficients.data**2 * win_counts * expit(logits) * expit(-logits)
        curvatures = np.bincount(coefficients.col, curvature_terms, player_count)
        gaussian_shifts = direction * Z_95 / np.sqrt(curvatures + _PRIOR_PRECISION)
        log_factors = np.zeros(player_count)
        for step_size in _BISECTION_STEP_SIZES:
            is_inside_interval = compute_log_posterior_drops(gaussian_shifts * np.exp(log_factors)) < Z_95**2 / 2
            log_factors += np.where(is_inside_interval, step_size, -step_size)
        return np.exp(log_factors)

    def compute_log_posterior(self, parameters: Floats) -> float:
        """Return the log-posterior at `parameters`, up to a constant."""
        draw_width = parameters[-1]
        if draw_width <= 0:
            return -math.inf
        win_term = self._win_counts @ log_expit(self._design_matrix @ parameters)
        draw_term = self._draw_count * (2 * draw_width + math.log(-math.expm1(-2 * draw_width)))
        prior_penalty = self._prior_precisions @ (parameters - self._initial_parameters) ** 2 / 2
        return win_term + draw_term - prior_penalty

    def compute_gradient_and_precision(self, parameters: Floats) -> tuple[Floats, sparse.csr_array]:
        """Return the gradient and the negative Hessian at `parameters`, with respect to the free parameters."""
        draw_width = parameters[-1]
        non_win_probabilities = expit(-(self._design_matrix @ parameters))
        residuals = self._win_counts * non_win_probabilities
        prior_gradient = self._prior_precisions * (parameters - self._initial_parameters)
        gradient = self._design_matrix.T @ residuals - prior_gradient
        gradient[-1] -= 2 * self._draw_count / math.expm1(-2 * draw_width)

        variances = sparse.diags_array(residuals * (1 - non_win_probabilities))
        win_precision = self._design_matrix.T @ (variances @ self._design_matrix)
        diagonal = np.append(self._prior_precisions[:-1], self._draw_count / math.sinh(draw_width) ** 2)
        precision_matrix = (win_precision + sparse.diags_array(diagonal)).tocsr()
        return gradient[self._is_free], precision_matrix[self._is_free][:, self._is_free]


def _make_design_matrix(black_indices: Ints, white_indices: Ints, player_count: int) -> sparse.csr_array:
    """Return the `[2K, P + 2]` linear map from the parameters to the logits of Black's wins, then of White's."""
    pairing_count = len(black_indices)

    def make_one_hot_rows(column_indices: Ints | int) -> sparse.csr_array:
        coordinates = (np.arange(pairing_count), np.full(pairing_count, column_indices))
        return sparse.csr_array((np.ones(pairing_count), coordinates), shape=(pairing_count, player_count + 2))

    advantage = make_one_hot_rows(player_count)
    draw_width = make_one_hot_rows(player_count + 1)
    lead = make_one_hot_rows(black_indices) - make_one_hot_rows(white_indices) + advantage
    return sparse.vstack([lead - draw_width, -lead - draw_width], format="csr")


def _compute_standard_errors(precision_matrix: sparse.csr_array, groups: Ints, centre_weights: Floats) -> Floats:
    """Return the standard error of the difference between each free strength and its group's centre.

    The covariance is `covariance_root @ covariance_root.T`. The root is computed in place, in one dense array.
    """
    player_count = len(groups)
    player_indices = np.arange(player_count)
    cholesky_factor, _ = lapack.dpotrf(precision_matrix.toarray(order="F"), lower=True, overwrite_a=True)
    inverse_factor, _ = lapack.dtrtri(cholesky_factor, lower=True, overwrite_c=True)
    covariance_root = inverse_factor.T[:player_count]

    group_count = groups.max(initial=0) + 1
    averaging_matrix = sparse.csr_array((centre_weights, (groups, player_indices)), shape=(group_count, player_count))
    centre_roots = averaging_matrix @ covariance_root
    blocks = np.array_split(player_indices, 1 + player_count // _ROWS_PER_BLOCK)
    block_errors = [np.linalg.norm(covariance_root[block] - centre_roots[groups[block]], axis=1) for block in blocks]
    return np.concatenate(block_errors)
