"""Selecting the ladder's agents from the fitted players and strengthened versions of them, and rating all agents."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import agents
from agents.pretrained.ladder import LADDER_AGENT_NAMES, STRENGTH_MODIFIERS, apply_modifiers
from agents.pretrained.players import PLAYER_COUNT, make_human
from agents.registry import AGENTS, Cost
from experiments.ratings import rate
from experiments.tournaments import tournament
from fitting.storage import write_table
from fourinarow_env import Policy
from fourinarow_env.runtime.array_types import Floats, Ints

_HUMAN_NAMES = [f"human_{player_index}" for player_index in range(PLAYER_COUNT)]
_RATING_COLUMNS = ["elo", "low", "high"]
_TOP_ELO_MARGIN = 50  # target rating of the strongest ladder agent, above that of the strongest fitted player
_SELECTION_GAME_DIVISOR = 5  # the selection tournament has more pairs than the others, and fewer games per pair
_BOTTOM_CANDIDATE_COUNT = 10


def build_ladder(output_directory: Path, game_count: int = 100, seed: int = 0) -> pd.DataFrame:
    """Select the ladder's agents and rate all named agents.

    The agents are selected in one tournament and rated in another, to avoid selection bias in their ratings.

    Args:
        output_directory: Directory for `ladder.csv` and `ratings.csv`. The tournaments resume in its subdirectories.
        game_count: Games per rated pair.
        seed: Seed of the tournaments.

    Returns:
        The content of `ratings.csv`.
    """
    definitions = _enumerate_candidates()
    candidates: dict[str, Policy] = {
        name: apply_modifiers(make_human(int(player_index)), *map(bool, modifier_flags))
        for name, player_index, *modifier_flags in definitions.itertuples()
    }
    selected_names = _select_candidates(candidates, game_count, output_directory / "candidates", seed)

    finalists = {name: candidates[name] for name in (*selected_names, *_HUMAN_NAMES)}
    final_result = tournament(finalists, game_count, out=output_directory / "finalists", openings=0, seed=seed + 1)
    finalist_ratings = final_result.ratings.table.set_index("agent")[_RATING_COLUMNS]
    finalist_ratings -= finalist_ratings.elo[_HUMAN_NAMES].mean()
    ranked_names = finalist_ratings.elo[selected_names].sort_values().index
    ladder_ratings = finalist_ratings.loc[ranked_names].set_axis(list(LADDER_AGENT_NAMES))

    ladder = {ladder_name: candidates[name] for ladder_name, name in zip(LADDER_AGENT_NAMES, ranked_names, strict=True)}
    remaining_ratings = _rate_remaining_agents(ladder, ladder_ratings.elo, game_count, output_directory / "zoo", seed)
    ratings = pd.concat([remaining_ratings, finalist_ratings.loc[_HUMAN_NAMES], ladder_ratings])
    ratings = ratings.round(1).rename_axis("agent").reset_index()

    ladder_definitions = definitions.loc[ranked_names].set_axis(list(LADDER_AGENT_NAMES))
    write_table(ladder_definitions.rename_axis("agent").reset_index(), output_directory / "ladder.csv")
    write_table(ratings, output_directory / "ratings.csv")
    return ratings


def _enumerate_candidates() -> pd.DataFrame:
    """Return every combination of a fitted player and a 0 or 1 for each strength modifier, indexed by name."""
    flag_values = [(0, 1) for _ in STRENGTH_MODIFIERS]
    combinations = list(itertools.product(range(PLAYER_COUNT), *flag_values))
    names = [
        "+".join([_HUMAN_NAMES[player_index], *itertools.compress(STRENGTH_MODIFIERS, modifier_flags)])
        for player_index, *modifier_flags in combinations
    ]
    return pd.DataFrame(combinations, index=names, columns=["player", *STRENGTH_MODIFIERS])


def _select_candidates(candidates: dict[str, Policy], game_count: int, output_directory: Path, seed: int) -> pd.Index:
    """Play a tournament of `candidates`, and return the names of those with evenly spaced ratings."""
    selection_game_count = max(game_count // _SELECTION_GAME_DIVISOR, 1)
    result = tournament(candidates, selection_game_count, out=output_directory, openings=0, seed=seed)
    ratings = result.ratings.table.set_index("agent").elo
    top_rating = ratings[_HUMAN_NAMES].max() + _TOP_ELO_MARGIN
    return ratings.index[select_evenly_spaced(ratings.to_numpy(), top_rating)]


def _rate_remaining_agents(
    ladder: dict[str, Policy], ladder_elo: pd.Series, game_count: int, output_directory: Path, seed: int
) -> pd.DataFrame:
    """Rate the named agents that are neither fitted players nor in `ladder`, with `ladder_elo` as anchors."""
    rated_names = {*_HUMAN_NAMES, *LADDER_AGENT_NAMES}
    # An agent of unbounded cost would solve the opening of each of thousands of games.
    names = [name for name in agents.names() if name not in rated_names and AGENTS[name].cost is not Cost.UNBOUNDED]
    result = tournament(names, game_count, against=ladder, out=output_directory, openings=0, seed=seed)
    anchors = {str(name): elo for name, elo in ladder_elo.items()}
    return rate(result.games, anchors).table.set_index("agent").loc[names, _RATING_COLUMNS]


def select_evenly_spaced(ratings: Floats, top_rating: float) -> Ints:
    """Assign a distinct candidate to each ladder step, minimising the squared error from evenly spaced ratings.

    Weak candidates are sparse, so each of the ten lowest ratings is tried as the bottom of the range.

    Args:
        ratings: `[C]` Elo ratings of the candidates.
        top_rating: Target rating of the last step.

    Returns:
        The index of the candidate for each step.
    """
    assignments = []
    total_errors = []
    for bottom_rating in np.sort(ratings)[:_BOTTOM_CANDIDATE_COUNT]:
        target_ratings = np.linspace(bottom_rating, top_rating, len(LADDER_AGENT_NAMES))
        squared_errors = (target_ratings[:, None] - ratings) ** 2
        step_indices, candidate_indices = linear_sum_assignment(squared_errors)
        assignments.append(candidate_indices)
        total_errors.append(squared_errors[step_indices, candidate_indices].sum())
    return assignments[np.argmin(total_errors)]
