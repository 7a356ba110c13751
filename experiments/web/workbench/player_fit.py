"""The posterior of the cognitive model for the user's games, fast enough to wait for.

The particles of sequential Monte Carlo are the draws. `fitting.fit` adds Markov chains, the evidence for search and a
check by IBS, which take several times as long.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import fitting
from agents.pretrained.package_data import DATA_DIRECTORY
from experiments.analysis.metric_draws import sample_metrics
from fitting.data import ParticipantCondition, format_bitboards
from fitting.emulation import EmulatedLikelihood, Emulator
from fitting.inference import temper_particles
from fitting.models import MAIN, Draws, GaussianDistribution, read_priors
from fitting.results import FittedRow
from fitting.study import find_emulator
from fourinarow_env import Board, InputError

MIN_FIT_MOVES = 20
_MAX_FIT_MOVES = 300
_PARTICLE_COUNT = 512
_SEED = 0
_USER = ParticipantCondition("you", "")


class PlayerFit(NamedTuple):
    """The result of `fit_player`.

    Attributes:
        move_count: The number of moves that were fitted.
        draws: Posterior draws of each parameter and metric, or None if the moves are more probable under random play.
    """

    move_count: int
    draws: Draws | None


def fit_player(games: Sequence[tuple[list[int], int]]) -> PlayerFit:
    """Fit the main model to the user's most recent moves, with the packaged population as the prior.

    Args:
        games: For each game, oldest first, the squares played by both players and the user's colour.

    Returns:
        The posterior.

    Raises:
        InputError: A move is illegal, or the user made fewer than `MIN_FIT_MOVES` moves.
    """
    trials = _build_trials(games)
    emulator, prior = _load_emulator_and_prior()
    with threadpool_limits(1):  # more BLAS threads could change the rounding
        likelihood = EmulatedLikelihood(emulator, MAIN, trials)
        tempering = temper_particles(likelihood.compute_totals, prior, _PARTICLE_COUNT, np.random.default_rng(_SEED))
    if tempering.log_evidence <= -len(trials) * trials.compute_chance_nll():
        return PlayerFit(len(trials), None)
    parameter_draws = Draws.from_points(MAIN, tempering.particles.points[None])
    fit = FittedRow("your games", _USER, None, MAIN, parameter_draws.get_median(), draws=parameter_draws)
    return PlayerFit(len(trials), Draws({**sample_metrics([fit]).values, **parameter_draws.values}))


def load_fit_kernels() -> None:
    """Fit copies of one short game, so that the user's first fit waits for no import or compilation."""
    fit_player([([13, 22, 14, 12, 15, 21, 16], 0)] * MIN_FIT_MOVES)


@functools.cache
def _load_emulator_and_prior() -> tuple[Emulator, GaussianDistribution]:
    ranges = read_priors(DATA_DIRECTORY / "population_prior.csv", MAIN).get_ranges(None)
    return find_emulator(MAIN), GaussianDistribution.from_ranges(MAIN.free, ranges)


def _build_trials(games: Sequence[tuple[list[int], int]]) -> fitting.Trials:
    rows = []
    for moves, colour in games:
        board = Board()
        for square in moves:
            if board.to_move == colour:
                rows.append((*format_bitboards(np.array(board)), square))
            board = board.play(square)
    if len(rows) < MIN_FIT_MOVES:
        raise InputError(f"a fit needs at least {MIN_FIT_MOVES} of your moves, got {len(rows)}")
    table = pd.DataFrame(rows[-_MAX_FIT_MOVES:], columns=["black", "white", "move"])
    return fitting.read_trials(table.assign(participant=_USER.participant))
