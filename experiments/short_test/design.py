"""Designing a short test: the players, the candidate boards and the table of selected boards."""

import os

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import fitting
from experiments.analysis.positions import BoardSource, is_middle_game, read_boards
from experiments.short_test.quantities import measure_quantity, sample_prior, validate_quantity
from experiments.short_test.selection import compute_features, compute_loadings, select_greedily
from fitting.data import format_bitboards
from fitting.emulation import MovePredictor
from fitting.models import PUBLISHED_PRIOR, PriorSource
from fitting.study import find_emulator
from fourinarow_env import InputError, Pool, play_games
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.rules import count_stones
from fourinarow_env.rules.symmetry import canonicalise_boards
from fourinarow_env.runtime.array_types import Boards, Float32s, Floats
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed

_MIN_PLAYER_COUNT = 64
_MAX_PLAYER_COUNT = 4096  # the features take cubic time
_MAX_GAME_COUNT = 50_000  # the loadings of each game's boards take 13 kB
_MAX_BOARD_COUNT = 1000
_GAME_PLAYER_COUNT = 64  # of the prior's players, for the simulated games
_SEARCHES_PER_MEASUREMENT = 32  # the selection averages over players, so each needs few
_FEATURE_BOARD_COUNT = 256
_BOARDS_PER_BATCH = 16


def select_boards(
    metric: str = "planning_depth",
    count: int = 50,
    *,
    model: fitting.Model | str = "main",
    prior: PriorSource = PUBLISHED_PRIOR,
    emulator: fitting.Emulator | str | os.PathLike[str] | None = None,
    candidates: BoardSource | None = None,
    games: int = 1000,
    players: int = 1024,
    seed: int = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Select the boards on which single moves say most about a metric.

    Args:
        metric: A metric, or a free parameter of `model`.
        count: The number of boards.
        model: A model that has an emulator.
        prior: The population to be tested: any `prior` of `fitting.fit` except "population".
        emulator: An emulator of your own, or its file.
        candidates: Boards, or a file of moves. Those with 5 to 30 stones are used. By default, they are simulated.
        games: The number of games between players from `prior` that provide the default candidates.
        players: The number of players that represent `prior`.
        seed: Seed of the players, the games and the measurements.
        progress: Whether to show progress bars.

    Returns:
        One row per board, in the order of selection: `black`, `white`, `stones` and `expected_correlation`. That is
        the emulator's prediction of Pearson's r between the true and the estimated metric, for the boards up to that
        row.

    Raises:
        InputError: An argument is invalid, the metric is constant under `prior`, or there are too few candidates.
    """
    count = validate_integer("count", count, maximum=_MAX_BOARD_COUNT)
    game_count = validate_integer("games", games, maximum=_MAX_GAME_COUNT)
    player_count = validate_integer("players", players, _MIN_PLAYER_COUNT, _MAX_PLAYER_COUNT)
    model = fitting.find_model(model)
    validate_quantity(metric, model)
    emulator = find_emulator(model, emulator)
    player_values = sample_prior(model, prior, player_count, derive_seed(seed, "design players"))
    if candidates is None:
        candidates = _simulate_boards(model, player_values, game_count, derive_seed(seed, "design games"))
    boards = _prepare_candidates(read_boards(candidates), count, derive_seed(seed, "design order"))
    quantities = _measure_standardised_quantity(metric, model, player_values, seed, progress=progress)

    with threadpool_limits(1):  # results then do not depend on the number of threads
        values = {name: np.array([player[name] for player in player_values]) for name in model.parameter_names}
        features, loadings = _describe_boards(MovePredictor(emulator, values), boards, progress=progress)
        target = quantities @ features / player_count
        with track_progress("Selecting", count, progress) as on_progress:
            indices, explained_variances = select_greedily(boards, loadings, target, count, on_progress)
    return pd.DataFrame(
        {
            "black": format_bitboards(boards[indices, 0]),
            "white": format_bitboards(boards[indices, 1]),
            "stones": count_stones(boards[indices]),
            "expected_correlation": np.sqrt(explained_variances.clip(0, 1)).round(3),
        }
    )


def _simulate_boards(model: fitting.Model, player_values: list[dict[str, float]], game_count: int, seed: int) -> Boards:
    pool = Pool([model.build(values) for values in player_values[:_GAME_PLAYER_COUNT]])
    games = play_games(pool, pool, game_count, seed)
    return games.positions()[games.moves != NO_MOVE]


def _prepare_candidates(boards: Boards, min_count: int, seed: int) -> Boards:
    """Return the middle-game `boards` that are distinct up to symmetry, in an order that `seed` shuffles."""
    boards = boards[is_middle_game(boards)]
    _, distinct_indices = np.unique(canonicalise_boards(boards), axis=0, return_index=True)
    if len(distinct_indices) < min_count:
        raise InputError(
            f"count={min_count}, but only {len(distinct_indices)} distinct candidates have 5 to 30 stones. "
            "Use more candidates or games"
        )
    return boards[np.random.default_rng(seed).permutation(distinct_indices)]


def _measure_standardised_quantity(
    name: str, model: fitting.Model, player_values: list[dict[str, float]], seed: int, *, progress: bool
) -> Floats:
    """Return `[S]` noisy measurements of `name`, scaled so that the true values have mean 0 and variance 1."""
    measurements = []
    with track_progress(f"Measuring {name}", 2, progress) as on_progress:
        for repeat in range(2):
            repeat_seed = derive_seed(seed, "design metric", repeat)
            measurements.append(measure_quantity(name, model, player_values, _SEARCHES_PER_MEASUREMENT, repeat_seed))
            on_progress(1)
    means = np.mean(measurements, axis=0)
    true_variance = np.cov(measurements)[0, 1]  # the noise of the two measurements is independent
    if true_variance <= 0 or not np.ptp(means):
        raise InputError(f"{name} does not vary between players of {model.name} under this prior")
    return (means - means.mean()) / np.sqrt(true_variance)


def _describe_boards(predictor: MovePredictor, boards: Boards, *, progress: bool) -> tuple[Float32s, Float32s]:
    """Return the `[S, K]` features of the players of `predictor`, and the `[N, R, K]` loadings of `boards`."""
    features = compute_features(predictor.predict_moves(boards[:_FEATURE_BOARD_COUNT]))
    loadings = []
    with track_progress("Scoring boards", len(boards), progress) as on_progress:
        for start in range(0, len(boards), _BOARDS_PER_BATCH):
            batch = boards[start : start + _BOARDS_PER_BATCH]
            loadings.append(compute_loadings(predictor.predict_moves(batch), features))
            on_progress(len(batch))
    return features, np.concatenate(loadings)
