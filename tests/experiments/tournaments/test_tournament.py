"""Tournaments: pairings, openings, resuming, and agents that fail."""

import sys

import numpy as np
import pandas as pd
import pytest

import agents
from agents.pretrained.ladder import get_ladder_ratings
from experiments.ratings import rate, read_games
from experiments.tournaments import run, tournament
from experiments.tournaments.runner import GameRunner
from fourinarow_env import Board, InputError, as_policy
from fourinarow_env.rules.symmetry import canonicalise_boards
from tests.helpers import FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY

AGENT_NAMES = ["random", "cognitive:stop_probability=0.2", "greedy"]


def run_tournament(*args, **options):
    return tournament(*args, progress=False, **options)


def parse_moves(text):
    return [int(square) for square in text.split()]


def has_player(games, name):
    return (games.black == name) | (games.white == name)


def test_round_robin_results_match_its_files(tmp_path):
    result = run_tournament(AGENT_NAMES, 10, out=tmp_path)
    games = result.games
    assert games.groupby(["black", "white"]).size().tolist() == [5] * 6
    final_boards = [Board.from_moves(parse_moves(moves)) for moves in games.moves]
    assert all(board.is_over for board in final_boards)
    assert games.winner.tolist() == [{0: "black", 1: "white", None: "draw"}[board.winner] for board in final_boards]
    assert result.ratings.table.agent.iloc[-1] == "random"
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "games.csv"), games, check_dtype=False)
    pd.testing.assert_frame_equal(read_games(tmp_path / "games.pgn"), read_games(tmp_path / "games.csv"))
    pd.testing.assert_frame_equal(rate(tmp_path / "games.pgn").table, result.ratings.table)
    assert pd.read_csv(tmp_path / "crosstable.csv", index_col=0).shape == (3, 3)


def test_resume_ignores_copies_of_archives_and_backs_up_edited_table(tmp_path, monkeypatch):
    monkeypatch.setattr("experiments.ratings.rating.render_figure", lambda *_arguments: b"")
    expected_games = run_tournament(["random", "greedy"], 2, out=tmp_path, jobs=1).games
    (tmp_path / "played/._000001.npz").write_bytes(b"\0\5\26\7")
    (tmp_path / "played/000001 (conflicted copy).npz").touch()
    (tmp_path / "games.csv").write_text("edited")
    pd.testing.assert_frame_equal(run_tournament(["random", "greedy"], 2, out=tmp_path, jobs=1).games, expected_games)
    assert [path.read_text() for path in tmp_path.glob("*.backup-*")] == ["edited"]


def test_games_of_pair_depend_only_on_seed(monkeypatch):
    all_games = run_tournament(AGENT_NAMES, 40, jobs=2).games
    monkeypatch.setattr(run, "_MIN_BATCH_SIZE", 3)
    pair_games = run_tournament(AGENT_NAMES[1::-1], 40, jobs=1).games
    assert pair_games.moves.tolist() == all_games[~has_player(all_games, "greedy")].moves.tolist()
    assert pair_games.moves.is_unique
    assert set(pair_games.moves).isdisjoint(run_tournament(AGENT_NAMES[:2], 40, seed=1).games.moves)


def test_against_pairs_agent_with_each_group_member_once():
    games = run_tournament("random", 3, against=["level_1", "ladder_2", "humans:0-1"]).games
    assert ((games.black == "random") ^ (games.white == "random")).all()
    assert set(games.black) == {"random", "human_0", "human_1", *(f"ladder_{rank}" for rank in range(1, 6))}
    assert len(games) == 3 * 7


def test_named_group_enters_as_one_agent():
    games = run_tournament({"pool": "humans", "bot": FIRST_SQUARE_POLICY}, 2).games
    assert set(games.black) == {"pool", "bot"}


def test_anchored_tournaments_share_rating_scale():
    first, second = (
        run_tournament(names, 20, anchor=True, seed=len(names)).ratings.table.set_index("agent")
        for names in (["human_5"], ["human_5", "random"])
    )
    assert first.elo[first.anchor].to_dict() == get_ladder_ratings()
    assert first.low["human_5"] < second.high["human_5"]
    assert second.low["human_5"] < first.high["human_5"]


def test_deterministic_pair_plays_distinct_openings_with_both_colours():
    games = run_tournament({"first": FIRST_SQUARE_POLICY, "greedy": "greedy", "random": "random"}, 100).games
    assert ((games.opening == 0) == has_player(games, "random")).all()
    first_openings, second_openings = (
        [Board.from_moves(parse_moves(moves)[:2]) for moves in group.moves]
        for _, group in games[games.opening == 2].groupby("black")
    )
    assert first_openings == second_openings
    assert len(np.unique(canonicalise_boards(np.array(first_openings)), axis=0)) == 50


def test_openings_argument_applies_to_every_pair():
    assert run_tournament([FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY], 10, openings=0).games.moves.nunique() == 2
    assert (run_tournament(AGENT_NAMES, 2, openings=3).games.opening == 3).all()


def test_interrupted_tournament_resumes_with_additional_agent(tmp_path, monkeypatch):
    play_schedule = GameRunner.play_schedule
    batch_sizes = []

    def interrupt_second_batch(runner, schedule):
        batch_sizes.append(len(schedule))
        if len(batch_sizes) == 2:
            raise KeyboardInterrupt
        return play_schedule(runner, schedule)

    run_tournament(AGENT_NAMES, 50, out=tmp_path / "expected")
    monkeypatch.setattr(GameRunner, "play_schedule", interrupt_second_batch)
    with pytest.raises(KeyboardInterrupt):
        run_tournament(AGENT_NAMES[:0:-1], 50, out=tmp_path / "resumed")
    run_tournament(AGENT_NAMES, 50, out=tmp_path / "resumed")
    assert sum(batch_sizes) - batch_sizes[1] == 150
    for filename in ("games.csv", "games.pgn", "ratings.csv", "crosstable.csv"):
        assert (tmp_path / "resumed" / filename).read_bytes() == (tmp_path / "expected" / filename).read_bytes()


@pytest.mark.parametrize(
    ("fail", "message"),
    [(lambda: 1 / 0, "ZeroDivisionError.*test_tournament.py, line"), (lambda: 99, "illegal move")],
)
def test_failing_agent_is_reported_and_finished_games_are_kept(tmp_path, fail, message, capsys):
    requested_boards = []

    def choose_move_until_failure(board, rng, calls_before_failure):
        requested_boards.append(board)
        return fail() if len(requested_boards) > calls_before_failure else rng.choice(board.legal_moves)

    def make_entrants(calls_before_failure=10**9):
        policy = as_policy(choose_move_until_failure, calls_before_failure=calls_before_failure)
        return {"bot": policy, "random": "random", "greedy": "greedy"}

    expected_games = run_tournament(make_entrants(), 100).games
    total_call_count = len(requested_boards)
    requested_boards.clear()
    result = run_tournament(make_entrants(total_call_count - 300), 100, out=tmp_path)
    assert list(result.failures) == ["bot"]
    assert pd.Series(capsys.readouterr().err).str.contains(f"bot was withdrawn: .*{message}").all()
    is_bot_game = has_player(pd.read_csv(tmp_path / "games.csv"), "bot")
    assert 0 < is_bot_game.sum() < 200
    assert (~is_bot_game).sum() == 100
    pd.testing.assert_frame_equal(run_tournament(make_entrants(), 100, out=tmp_path).games, expected_games)


def test_agent_that_always_fails_does_not_stop_other_agents():
    broken_policy = as_policy(lambda board, rng: board.absent)
    result = run_tournament({"broken": broken_policy, "a": "random", "b": "greedy"}, 4)
    assert len(result.games) == 4
    assert list(result.failures) == ["broken"]
    with pytest.raises(InputError, match=r"no game was finished.\nbroken was withdrawn: AttributeError"):
        run_tournament({"broken": broken_policy, "a": "random"}, 4)


def test_agent_that_modifies_boards_or_exits_is_disabled():
    class BoardClearingPolicy:
        def sample(self, boards, seeds):
            boards[:] = 0
            return np.zeros(len(boards), np.int64)

    exiting_policy = as_policy(lambda board, rng: sys.exit())
    entrants = {"clearing": BoardClearingPolicy(), "exiting": exiting_policy, "a": "random", "b": "greedy"}
    assert list(run_tournament(entrants, 2).failures) == ["clearing", "exiting"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"seed": 1}, "it has seed 0, not 1"),
        ({"games": 6}, "it has games 4"),
        ({"agents": {"bot": agents.Cognitive(), "random": "random"}}, "bot played differently"),
    ],
)
def test_different_configuration_is_rejected_without_modifying_files(tmp_path, overrides, message):
    options = {"agents": {"bot": FIRST_SQUARE_POLICY, "random": "random"}, "games": 4, "out": tmp_path}
    run_tournament(**options)
    expected_table = (tmp_path / "games.csv").read_bytes()
    with pytest.raises(InputError, match=message):
        run_tournament(**{**options, **overrides})
    assert (tmp_path / "games.csv").read_bytes() == expected_table


def test_fingerprint_detects_change_in_play_as_white(tmp_path):
    run_tournament({"bot": FIRST_SQUARE_POLICY, "random": "random"}, 2, out=tmp_path)
    edited_policy = as_policy(lambda board, rng: board.legal_moves[-board.to_move])
    with pytest.raises(InputError, match="bot played differently"):
        run_tournament({"bot": edited_policy, "random": "random"}, 2, out=tmp_path)


def test_unmanaged_table_is_not_overwritten(tmp_path):
    (tmp_path / "games.csv").write_text("user data")
    with pytest.raises(InputError, match=r"contains games\.csv"):
        run_tournament(AGENT_NAMES, 2, out=tmp_path)


@pytest.mark.parametrize(
    ("entrants", "options", "message"),
    [
        (["random"], {}, "at least two"),
        (AGENT_NAMES, {"games": 0}, "games must be"),
        (AGENT_NAMES, {"games": 10**7}, "at most 5,000,000"),
        (AGENT_NAMES, {"openings": 7}, "openings must be"),
        (AGENT_NAMES, {"openings": 1}, "need 50 different openings, but openings=1 gave only 10"),
        ({"a\nb": "random", "c": "greedy"}, {}, "cannot be an agent's name"),
        ({"ladder_1": "random"}, {"anchor": True}, "two different agents are named 'ladder_1'"),
    ],
)
def test_invalid_arguments_create_no_directory(tmp_path, entrants, options, message):
    with pytest.raises(InputError, match=message):
        run_tournament(entrants, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_repeated_agent_enters_once_and_excluded_games_are_logged(tmp_path, capsys):
    assert len(run_tournament("ppo", 2, against=["ppo", "random", "greedy"], out=tmp_path).games) == 4
    run_tournament(["ppo", "random"], 2, out=tmp_path)
    assert "2 saved games of other pairs" in capsys.readouterr().err
