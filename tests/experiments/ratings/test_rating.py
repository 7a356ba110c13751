"""Elo ratings and their intervals, against an independent implementation of the model."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from agents.pretrained.ladder import get_ladder_ratings
from experiments.ratings import rate, read_games
from fourinarow_env import InputError
from tests.experiments.command_helpers import invoke_command

WINNER_LABELS = np.array(["black", "white", "draw"])
TRUE_ADVANTAGE = 60
TRUE_DRAW_WIDTH = 40


def compute_outcome_probabilities(black_elo, white_elo, advantage, draw_width):
    black_win_probability = 1 / (1 + 10 ** ((white_elo - black_elo - advantage + draw_width) / 400))
    white_win_probability = 1 / (1 + 10 ** ((black_elo - white_elo + advantage + draw_width) / 400))
    draw_probability = 1 - black_win_probability - white_win_probability
    return np.stack([black_win_probability, white_win_probability, draw_probability], axis=-1)


def simulate_games(elo, game_count, rng):
    black_indices = rng.integers(len(elo), size=game_count)
    white_indices = (black_indices + rng.integers(1, len(elo), size=game_count)) % len(elo)
    probabilities = compute_outcome_probabilities(
        elo[black_indices], elo[white_indices], TRUE_ADVANTAGE, TRUE_DRAW_WIDTH
    )
    outcomes = (probabilities.cumsum(axis=1) < rng.random((game_count, 1))).sum(axis=1)
    return pd.DataFrame({"black": black_indices, "white": white_indices, "winner": WINNER_LABELS[outcomes]})


def sort_by_player_index(table):
    return table.set_index(table.agent.astype(int)).sort_index()


def make_games(rows):
    """Return a table of games from `rows` of the form "BLACK WHITE WINNER"."""
    return pd.DataFrame([row.split() for row in rows], columns=["black", "white", "winner"])


def test_estimate_is_mode_of_documented_posterior():
    games = simulate_games(np.array([-200, 0, 50, 150.0]), 150, np.random.default_rng(0))
    outcomes = pd.Index(WINNER_LABELS).get_indexer(games.winner)

    def compute_negative_log_posterior(parameters):
        elo = parameters[:4]
        advantage, draw_width = parameters[4:]
        probabilities = compute_outcome_probabilities(elo[games.black], elo[games.white], advantage, draw_width)
        log_likelihood = np.log(probabilities[games.index, outcomes]).sum()
        pseudo_count_term = np.log(compute_outcome_probabilities(0, 0, advantage, draw_width)).sum()
        return (elo**2).sum() / (2 * 1000**2) - log_likelihood - pseudo_count_term

    initial_parameters = [0, 0, 0, 0, 0, 50]
    expected = optimize.minimize(
        compute_negative_log_posterior, initial_parameters, method="BFGS", jac="3-point", tol=1e-8
    ).x
    expected[:4] -= np.average(expected[:4], weights=np.bincount([*games.black, *games.white]))
    ratings = rate(games)
    estimate = [*sort_by_player_index(ratings.table).elo, ratings.advantage, ratings.draw_width]
    np.testing.assert_allclose(estimate, expected, atol=0.05)


@pytest.mark.parametrize("is_anchored", [False, True])
@pytest.mark.slow
def test_intervals_have_nominal_coverage(is_anchored):
    rng = np.random.default_rng(1)
    mean_elo = 700 if is_anchored else 0
    coverage_flags = []
    advantages = []
    draw_widths = []
    for _ in range(50):
        elo = rng.normal(0, 200, 20)
        elo += mean_elo - elo.mean()
        anchor = {"0": elo[0], "1": elo[1]} if is_anchored else False
        ratings = rate(simulate_games(elo, 2000, rng), anchor)
        table = sort_by_player_index(ratings.table)
        if not is_anchored:
            elo -= np.average(elo, weights=table.games)
        is_covered = (table.low <= elo) & (elo <= table.high)
        coverage_flags += is_covered[~table.anchor].tolist()
        advantages.append(ratings.advantage)
        draw_widths.append(ratings.draw_width)
    assert 0.92 < np.mean(coverage_flags) < 0.975
    assert np.mean(advantages) == pytest.approx(TRUE_ADVANTAGE, abs=4)
    assert np.mean(draw_widths) == pytest.approx(TRUE_DRAW_WIDTH, abs=4)


@pytest.mark.parametrize("repeat_count", [1, 100_000])
@pytest.mark.parametrize(
    "rows",
    [
        ("a b black", "b a white"),
        ("a b draw", "b a draw"),
        ("a b black", "b a black"),
        ("a b black",),
    ],
)
def test_extreme_results_give_finite_estimates(rows, repeat_count):
    ratings = rate(make_games(rows).sample(len(rows) * repeat_count, replace=repeat_count > 1, random_state=0))
    assert np.isfinite(ratings.table[["elo", "low", "high"]].to_numpy()).all()
    assert np.isfinite(ratings.advantage)
    assert ratings.draw_width > 0
    assert ratings.table.elo.abs().max() < 1500


def test_player_with_zero_score_does_not_widen_other_intervals():
    games = make_games(["a b black", "b a white"] * 150 + ["a b white", "b a black"] * 100)
    losses_of_third_player = make_games(["a c black", "c b white"] * 250)
    expected = rate(games).table[["elo", "low", "high"]]
    table = rate(pd.concat([games, losses_of_third_player])).table[["elo", "low", "high"]]
    np.testing.assert_allclose(table[:2], expected, atol=1)


@pytest.mark.parametrize("win_count", [10, 100])
def test_lower_bound_of_perfect_score_approximates_binomial_bound(win_count):
    games = make_games(["a b black", "b a white"] * (win_count // 2) + ["b c black", "b c white"] * 500)
    row = rate(games, {"b": 0, "c": 0}).table.iloc[0]
    min_win_probability = 0.025 ** (1 / win_count)
    assert row.low == pytest.approx(400 * np.log10(min_win_probability / (1 - min_win_probability)), abs=130)
    assert row.high - row.elo > 2 * (row.elo - row.low)


def test_disconnected_players_are_in_separate_groups():
    games = make_games(["x y black", "y x white", "a b black", "b c black", "c a draw"])
    table = rate(games).table
    assert dict(zip(table.agent, table.group, strict=True)) == {"a": 1, "b": 1, "c": 1, "x": 2, "y": 2}
    assert table.groupby("group").elo.mean().tolist() == pytest.approx([0, 0], abs=0.01)
    assert rate(games, {"x": 100}).table.query("group == 1").agent.tolist() == ["x", "y"]
    assert rate(games, {"x": 100, "a": 0}).table.group.nunique() == 1


def test_ladder_anchor_is_fixed_at_packaged_rating():
    games = make_games(["ann ladder_9 black", "ladder_9 ann black"] * 20)
    table = rate(games, anchor=True).table.set_index("agent")
    expected_elo = get_ladder_ratings()["ladder_9"]
    assert table.loc["ladder_9", ["elo", "low", "high"]].tolist() == [expected_elo] * 3
    assert table.elo["ann"] == pytest.approx(expected_elo, abs=0.1)


def test_anchor_without_matching_player_is_rejected():
    with pytest.raises(InputError, match=r"no player .* is an anchor"):
        rate(make_games(["a b draw"]), anchor=True)


@pytest.fixture
def ratings_with_special_names():
    return rate(make_games(["=1+1 agent black", "agent =1+1 draw", "agent $a^$ white", "agent agent black"]))


def test_counts_and_crosstable_exclude_self_play(ratings_with_special_names):
    table = ratings_with_special_names.table.set_index("agent")
    assert table.loc["agent", ["games", "wins", "draws", "losses"]].tolist() == [3, 0, 1, 2]
    crosstable = ratings_with_special_names.crosstable()
    assert crosstable.loc["=1+1", "agent"] == 0.75
    assert crosstable.loc["agent", "=1+1"] == 0.25


def test_save_escapes_formulas_and_writes_plot(tmp_path, ratings_with_special_names):
    ratings_with_special_names.save(tmp_path)
    for filename in ("ratings.csv", "crosstable.csv"):
        cells = (tmp_path / filename).read_text().replace("\n", ",").split(",")
        assert not any(cell.startswith("=") for cell in cells)
    assert (tmp_path / "ratings.png").read_bytes().startswith(b"\x89PNG")


def test_player_count_above_limit_is_rejected():
    with pytest.raises(InputError, match="at most 10,000"):
        rate(pd.DataFrame({"black": range(10_001), "white": 0, "winner": "draw"}))


def test_ratings_of_published_tournament_correlate_with_scores(human_data):
    games = read_games(human_data / "formats" / "tournament.pgn")
    outcome_fractions = games.winner.value_counts(normalize=True).round(3).to_dict()
    assert outcome_fractions == {"black": 0.542, "white": 0.411, "draw": 0.047}
    table = rate(games).table
    assert len(table) == 200
    assert table.elo.corr(table.score, "spearman") > 0.995


def test_anchored_rating_depends_on_score_but_not_on_which_colour_drew():
    def rate_player(draws_as_black, draws_as_white):
        lines = ["ann ladder_15 black"] * (100 - draws_as_black) + ["ann ladder_15 draw"] * draws_as_black
        lines += ["ladder_15 ann white"] * (100 - draws_as_white) + ["ladder_15 ann draw"] * draws_as_white
        return rate(make_games(lines), anchor=True).table.set_index("agent").elo["ann"]

    assert rate_player(0, 16) == pytest.approx(rate_player(8, 8), abs=20)


@pytest.mark.parametrize(("second_winner", "is_note_expected"), [("black", True), ("white", False)])
def test_rate_command_explains_rating_of_perfect_score(tmp_path, second_winner, is_note_expected):
    (tmp_path / "games.csv").write_text(f"black,white,winner\nann,bob,black\nann,bob,{second_winner}\n")
    output = invoke_command("rate", tmp_path / "games.csv", "--out", tmp_path / "rated")
    assert ("on one side only" in output) == is_note_expected
