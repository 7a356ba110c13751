"""Computing a table of ratings from a table of games."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from agents.pretrained import ladder
from experiments.plotting import render_figure
from experiments.ratings.bayeselo import estimate_ratings
from experiments.ratings.plot import draw_ratings
from fitting.data import WINNER_LABELS, read_games
from fitting.storage import ColumnMapping, Source, format_csv, write_output_files
from fourinarow_env import InputError
from fourinarow_env.rules import BLACK, DRAWN, WHITE
from fourinarow_env.runtime.array_types import Bools, Floats, Ints
from fourinarow_env.runtime.errors import validate_number
from fourinarow_env.runtime.log import logger

RATINGS_FILENAME = "ratings.csv"
CROSSTABLE_FILENAME = "crosstable.csv"
PLOT_FILENAME = "ratings.png"
OUTPUT_FILENAMES = (RATINGS_FILENAME, CROSSTABLE_FILENAME, PLOT_FILENAME)
MAX_PLAYERS = 10_000  # computing the intervals takes 8 bytes for each pair of players

_MAX_CROSSTABLE_PLAYERS = 500
_MAX_ANCHOR_RATING = 1e4
# From `tournament("ladder", anchor=True)`. They are part of the ladder's scale: estimated from the games of one strong
# agent, who draws only as White, both would be several times as large, and so would that agent's lead.
_LADDER_ADVANTAGE_AND_WIDTH = (80.0, 65.0)

Anchor = bool | Mapping[str, float]


@dataclasses.dataclass(frozen=True, eq=False)
class Ratings:
    """The result of `rate`.

    Attributes:
        table: The rows of `ratings.csv`, sorted by group and then by descending rating.
        pairs: The game counts and the score of each ordered pair of `agent` and `opponent` that played each other.
        advantage: The advantage of moving first, in Elo points.
        draw_width: The draw width, in Elo points.
    """

    table: pd.DataFrame
    pairs: pd.DataFrame
    advantage: float
    draw_width: float

    def crosstable(self) -> pd.DataFrame:
        """Return the score of each row's player against each column's, or NaN if they played no game."""
        names = self.table.agent
        scores = self.pairs.pivot(index="agent", columns="opponent", values="score")
        return scores.reindex(index=names, columns=names)

    def save(self, directory: str | os.PathLike[str]) -> None:
        """Write `ratings.csv`, `crosstable.csv` and `ratings.png`.

        Args:
            directory: An existing directory. With over 500 players, `crosstable.csv` has one row per pair.
        """
        write_output_files(self.render_files(Path(directory)))

    def render_files(self, directory: Path) -> dict[Path, bytes]:
        """Return the content of each file that `save` writes into `directory`, by path."""
        if len(self.table) <= _MAX_CROSSTABLE_PLAYERS:
            crosstable = self.crosstable().reset_index(allow_duplicates=True)
        else:
            crosstable = self.pairs
        rounded_table = self.table.round({"elo": 1, "low": 1, "high": 1, "score": 4})
        return {
            directory / RATINGS_FILENAME: format_csv(rounded_table).encode(),
            directory / CROSSTABLE_FILENAME: format_csv(crosstable.round(4)).encode(),
            directory / PLOT_FILENAME: render_figure(draw_ratings(self.table), "png"),
        }


def rate(
    games: Source, anchor: Anchor = False, *, skip_invalid: bool = False, columns: ColumnMapping | None = None
) -> Ratings:
    """Estimate Elo ratings with the BayesElo model.

    Args:
        games: A PGN file, a `games.csv`, or a DataFrame with the columns `black`, `white` and `winner`.
        anchor: True fixes the ladder's agents at their packaged ratings, and a mapping fixes any players at the
            specified ratings. Each connected group of players without an anchor is centred on 0.
        skip_invalid: Whether to skip invalid games, with a warning for each, instead of raising an error.
        columns: For `black`, `white` and `winner`, the file's name for the column or its position from 1.

    Returns:
        The ratings, with 95% intervals.

    Raises:
        InputError: `games` is invalid, has only self-play or over 10,000 players, or includes no player of `anchor`.
    """
    results = read_games(games, skip_invalid=skip_invalid, columns=columns)
    self_play_count = (results.black == results.white).sum()
    if self_play_count == len(results):
        raise InputError(f"all {len(results):,} games are of a player against itself, so nothing can be rated")
    if self_play_count:
        logger.warning(f"Games of a player against itself, which are not rated: {self_play_count:,}")
    return rate_validated_games(results, anchor)


def rate_validated_games(games: pd.DataFrame, anchor: Anchor) -> Ratings:
    """Run `rate` with `anchor` on `games` that need no validation: those of `read_games` or of a tournament."""
    player_indices, names = pd.factorize(pd.concat([games.black, games.white]), sort=True)
    if len(names) > MAX_PLAYERS:
        raise InputError(f"games has {len(names):,} players, but at most {MAX_PLAYERS:,} can be rated at once")
    black_indices, white_indices, outcome_counts = _count_outcomes(
        player_indices.reshape(2, -1), games.winner, len(names)
    )
    anchor_ratings = _resolve_anchor_ratings(names, anchor)
    is_anchor = ~np.isnan(anchor_ratings)
    has_ladder_scale = bool(anchor) and not isinstance(anchor, Mapping) and not is_anchor.all()
    fixed_parameters = _LADDER_ADVANTAGE_AND_WIDTH if has_ladder_scale else None
    groups = _label_groups(black_indices, white_indices, is_anchor)
    pairs = _make_pairs_table(names, black_indices, white_indices, outcome_counts)
    totals = pairs.groupby("agent")[["games", "wins", "draws", "losses"]].sum().reindex(names, fill_value=0)
    game_counts = totals.games.to_numpy()
    points = np.asarray(_compute_points(totals), np.float64)
    with threadpool_limits(1):  # additional BLAS threads would be mostly idle, and could change the rounding
        estimate = estimate_ratings(
            black_indices, white_indices, outcome_counts, groups, anchor_ratings, game_counts, points, fixed_parameters
        )
    table = pd.DataFrame(
        {
            "agent": names,
            "elo": estimate.elo,
            "low": estimate.low,
            "high": estimate.high,
            **_add_score_column(totals.reset_index(drop=True)),
            "group": groups + 1,
            "anchor": is_anchor,
        }
    )
    table = table.sort_values(["group", "elo"], ascending=[True, False], ignore_index=True)
    return Ratings(table, _add_score_column(pairs), estimate.advantage, estimate.draw_width)


def _count_outcomes(player_indices: Ints, winners: pd.Series[str], player_count: int) -> tuple[Ints, Ints, Ints]:
    """Aggregate G games into K distinct pairings.

    Args:
        player_indices: `[2, G]` indices of the players of each game, by colour.
        winners: `[G]` elements of `WINNER_LABELS`.
        player_count: The number of players.

    Returns:
        The `[K]` indices of Black, the `[K]` indices of White, and `[K, 3]` counts in the order of `WINNER_LABELS`.
    """
    game_keys = player_indices[BLACK] * player_count + player_indices[WHITE]
    pairing_keys, pairing_indices = np.unique(game_keys, return_inverse=True)
    outcomes = pd.Index(WINNER_LABELS).get_indexer(pd.Index(winners))
    outcome_counts = np.zeros((len(pairing_keys), len(WINNER_LABELS)), np.int64)
    np.add.at(outcome_counts, (pairing_indices, outcomes), 1)
    black_indices, white_indices = np.divmod(pairing_keys, player_count)
    return black_indices, white_indices, outcome_counts


def _resolve_anchor_ratings(names: pd.Index, anchor: Anchor) -> Floats:
    """Return the fixed rating of each of `names`, or NaN for a player who is not an anchor."""
    if not isinstance(anchor, Mapping):
        anchor = ladder.get_ladder_ratings() if anchor else {}
    ratings_by_name = {
        str(name): validate_number(f"the rating of {name}", elo, -_MAX_ANCHOR_RATING, _MAX_ANCHOR_RATING)
        for name, elo in anchor.items()
    }
    if ratings_by_name and not names.isin(ratings_by_name).any():
        raise InputError(f"no player in these games is an anchor, such as {next(iter(ratings_by_name))}")
    return np.array([ratings_by_name.get(name, np.nan) for name in names])


def _label_groups(black_indices: Ints, white_indices: Ints, is_anchor: Bools) -> Ints:
    """Label the players who are connected by games or anchors. The anchored group is first, then by descending size."""
    player_count = len(is_anchor)
    anchor_indices = np.flatnonzero(is_anchor)
    edge_sources = np.append(black_indices, anchor_indices[:-1])
    edge_targets = np.append(white_indices, anchor_indices[1:])
    edge_weights = np.ones(len(edge_sources))
    graph = sparse.coo_array((edge_weights, (edge_sources, edge_targets)), shape=(player_count, player_count))
    _, components = connected_components(graph, directed=False)
    component_sizes = np.bincount(components)
    anchor_counts = np.bincount(components, is_anchor)
    component_ranks = np.lexsort((-component_sizes, -anchor_counts)).argsort()
    return component_ranks[components]


def _make_pairs_table(names: pd.Index, black_indices: Ints, white_indices: Ints, outcome_counts: Ints) -> pd.DataFrame:
    """Sum each ordered pair's results over both colours. Self-play, which only informs the advantage, is excluded."""
    black_results = outcome_counts[:, [BLACK, DRAWN, WHITE]]
    white_results = outcome_counts[:, [WHITE, DRAWN, BLACK]]
    results = pd.DataFrame(np.vstack([black_results, white_results]), columns=["wins", "draws", "losses"])
    results.insert(0, "games", results.sum(axis="columns"))
    results["agent"] = np.append(black_indices, white_indices)
    results["opponent"] = np.append(white_indices, black_indices)
    pairs = results[results.agent != results.opponent].groupby(["agent", "opponent"], as_index=False).sum()
    return pairs.assign(agent=names[pairs.agent], opponent=names[pairs.opponent])


def _compute_points(results: pd.DataFrame) -> pd.Series[float]:
    return results.wins + results.draws / 2


def _add_score_column(results: pd.DataFrame) -> pd.DataFrame:
    return results.assign(score=_compute_points(results) / results.games)
