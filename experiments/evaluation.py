"""Measuring an agent's score against each of several opponents."""

import numpy as np
import pandas as pd

from experiments.openings import MAX_OPENING_LENGTH, play_random_openings
from experiments.players import AgentSpec, AgentSpecs, find_opponent, label_agents
from experiments.statistics import compute_score_interval
from fourinarow_env import InputError, play_games, use_threads
from fourinarow_env.policies.pool import Opponent
from fourinarow_env.rules import BLACK, DRAWN, WHITE
from fourinarow_env.runtime.array_types import Floats, Int8s
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.limits import MAX_GAME_COUNT
from fourinarow_env.runtime.progress import ProgressCallback, track_progress
from fourinarow_env.runtime.rng import derive_seed

__all__ = ["evaluate"]

_GAMES_PER_BATCH = 1024
_WIN_POINTS = 1
_DRAW_POINTS = 0.5
_LOSS_POINTS = 0


def evaluate(
    agent: AgentSpec,
    opponents: AgentSpecs = "cognitive",
    games: int = 1000,
    *,
    openings: int = 0,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Play a match against each opponent, with half of the games in each colour.

    Args:
        agent: The policy or pool to evaluate, or its spec.
        opponents: One opponent, several, or a mapping from labels to opponents.
        games: The number of games against each opponent. It must be even.
        openings: The number of random moves that start each game. Each opening is played once in each colour.
        seed: Seed of each match.
        jobs: The maximum number of threads. By default, every core is used.
        progress: Whether to show a progress bar.

    Returns:
        One row per opponent. `score` counts a win as 1 and a draw as 0.5, and `low` and `high` are its 95% interval.
        `distinct` is the number of different games, which is small if both sides are nearly deterministic.

    Raises:
        InputError: `games` is not a positive even number, or `openings` or a spec is invalid.
    """
    game_count = validate_integer("games", games, minimum=2, maximum=MAX_GAME_COUNT)
    if game_count % 2:
        raise InputError(f"games must be even, so that the agent has each colour equally often, got {games}")
    opening_length = validate_integer("openings", openings, minimum=0, maximum=MAX_OPENING_LENGTH)
    opening_games = play_random_openings(game_count // 2, opening_length, derive_seed(seed, "openings"))
    opening_moves = opening_games.moves[:, :opening_length]
    player = find_opponent(agent)
    opponents_by_label = {label: find_opponent(spec) for label, spec in label_agents(opponents).items()}
    total_game_count = game_count * len(opponents_by_label)
    rows = []
    with use_threads(jobs), track_progress("Playing", total_game_count, progress) as on_progress:
        for label, opponent in opponents_by_label.items():
            points, distinct_game_count = _play_match(player, opponent, opening_moves, seed, on_progress)
            rows.append({"opponent": label, **_summarise_points(points), "distinct": distinct_game_count})
    return pd.DataFrame(rows)


def _play_match(
    agent: Opponent, opponent: Opponent, opening_moves: Int8s, seed: int, on_progress: ProgressCallback
) -> tuple[Floats, int]:
    """Return the agent's points by colour and row of `opening_moves`, and the number of distinct games."""
    games_per_colour = len(opening_moves)
    points = np.empty((2, games_per_colour))
    distinct_games: set[tuple[int, bytes]] = set()
    for colour, players in ((BLACK, (agent, opponent)), (WHITE, (opponent, agent))):
        for start in range(0, games_per_colour, _GAMES_PER_BATCH):
            batch_size = min(_GAMES_PER_BATCH, games_per_colour - start)
            batch_seed = derive_seed(seed, "match", colour, start)
            batch = play_games(*players, batch_size, batch_seed, opening_moves[start : start + batch_size])
            decisive_points = np.where(batch.winners == colour, _WIN_POINTS, _LOSS_POINTS)
            points[colour, start : start + batch_size] = np.where(batch.winners == DRAWN, _DRAW_POINTS, decisive_points)
            distinct_games.update((colour, moves.tobytes()) for moves in batch.moves)
            on_progress(batch_size)
    return points, len(distinct_games)


def _summarise_points(points: Floats) -> dict[str, object]:
    score = points.mean()
    low, high = compute_score_interval(score, points.size)
    return {
        "games": points.size,
        "wins": np.count_nonzero(points == _WIN_POINTS),
        "draws": np.count_nonzero(points == _DRAW_POINTS),
        "losses": np.count_nonzero(points == _LOSS_POINTS),
        "score": score,
        "low": low,
        "high": high,
        "as_black": points[BLACK].mean(),
        "as_white": points[WHITE].mean(),
    }
