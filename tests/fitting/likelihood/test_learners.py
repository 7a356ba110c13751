"""Models that learn from earlier games: the opening book, reconstructed histories, and their likelihood."""

import dataclasses

import numpy as np
import pytest

import agents
import fitting
from agents import OpeningBook, Random
from experiments.simulation import simulate
from fitting.data.histories import attach_histories, find_participant_games
from fourinarow_env import Board, History, InputError, PastGame, Pool, make_seeds, move_probabilities, play_games
from fourinarow_env.rules import count_stones
from tests.helpers import FIRST_SQUARE_POLICY, CentralPolicy, simulate_trials

PLANNER = CentralPolicy(centre_weight=0.9)
BOOK = OpeningBook(PLANNER, stay_after_win=0.7, stay_after_loss=-0.5, retention=0.5)
SIMULATION = simulate(BOOK, CentralPolicy(centre_weight=2.5), 60, names=("me", "you"), progress=False)
BOOK_TRIALS = SIMULATION.trials.select("me")
FAST_SETTINGS = fitting.Settings(scouting_evaluations=16, approach_evaluations=90, repeats=4, final_repeats=10)


def make_opening_history(*games):
    """Return a history of one-move games from `(move, reward)` pairs."""
    return History(PastGame(np.zeros((1, 2), np.int64), np.array([move]), reward) for move, reward in games)


def compute_reference_probabilities(book, history, board):
    """Compute the book's move distribution directly from its definition."""
    planner_probabilities = np.exp(book.planner.log_probs(np.array([board]))[0])
    visits = [
        (move, game.reward)
        for game in history.games[::-1]
        for past_board, move in zip(game.boards, game.moves, strict=True)
        if (past_board == board).all()
    ]
    if not visits:
        return planner_probabilities
    stay_by_reward = {1: book.stay_after_win, -1: book.stay_after_loss}
    recall_weights = book.retention ** np.arange(len(visits))
    probabilities = np.zeros(36)
    for (move, reward), recall_probability in zip(visits, recall_weights / recall_weights.sum(), strict=True):
        stay = stay_by_reward.get(reward, np.mean(list(stay_by_reward.values())))
        other_moves = planner_probabilities * (np.arange(36) != move)
        book_probabilities = np.eye(36)[move] if stay > 0 else other_moves / other_moves.sum()
        probabilities += recall_probability * (abs(stay) * book_probabilities + (1 - abs(stay)) * planner_probabilities)
    return probabilities


def test_book_distribution_matches_definition():
    history = make_opening_history((0, 1), (13, -1), (8, np.nan), (22, -1), (4, 0), (0, 1), (13, -1))
    frequencies = move_probabilities(BOOK.after(history), [Board()], 200_000)[0]
    assert frequencies == pytest.approx(
        compute_reference_probabilities(BOOK, history, np.zeros(2, np.int64)), abs=0.003
    )
    unvisited_boards = np.array([Board.from_moves([3])] * 50)
    seeds = make_seeds(0, 50)
    assert np.array_equal(BOOK.after(history).sample(unvisited_boards, seeds), PLANNER.sample(unvisited_boards, seeds))


def test_win_stay_lose_shift_repeats_after_win_and_avoids_after_loss():
    learner = agents.from_spec("win_stay_lose_shift:reliance=1,stop_probability=1")
    assert move_probabilities(learner.after(make_opening_history((13, -1), (0, 1))), [Board()])[0, 0] == 1
    assert move_probabilities(learner.after(make_opening_history((0, 1), (13, -1))), [Board()])[0, 13] == 0


def test_avoiding_only_move_of_planner_falls_back_to_uniform():
    policy = OpeningBook(FIRST_SQUARE_POLICY, stay_after_loss=-1).after(make_opening_history((0, -1)))
    assert move_probabilities(policy, [Board()], 3500)[0] == pytest.approx([0] + [1 / 35] * 35, abs=0.012)


def test_with_game_does_not_modify_original_history():
    original = make_opening_history((0, 1))
    won_game, lost_game = make_opening_history((1, 1), (2, -1)).games
    histories = [original, original.with_game(won_game), original.with_game(lost_game)]
    visited_moves = [[visit.move for visit in history.get_visits(0, 0, max_count=9)] for history in histories]
    assert visited_moves == [[0], [1, 0], [2, 0]]


def test_outcomes_are_inferred_from_moves_of_one_player():
    simulation = simulate(Random(), Random(), 400, progress=False)
    assert simulation.draws > 0
    for name, opponent_name in (("first", "second"), ("second", "first")):
        game_indices, rewards = find_participant_games(simulation.trials.select(name))
        game_rewards = rewards[np.unique(game_indices, return_index=True)[1]]
        expected_counts = [simulation.wins[name], simulation.draws, simulation.wins[opponent_name]]
        assert [(game_rewards == reward).sum() for reward in (1, 0, -1)] == expected_counts


def test_unfinished_game_has_unknown_reward():
    assert play_games(FIRST_SQUARE_POLICY, FIRST_SQUARE_POLICY, 1).winners[0] < 2
    trials = simulate_trials(FIRST_SQUARE_POLICY, 1).select("a")
    assert np.isnan(find_participant_games(trials[:2]).rewards).all()


def test_fold_is_scored_with_history_from_all_folds():
    trials = attach_histories(BOOK_TRIALS)
    game_indices, _ = find_participant_games(BOOK_TRIALS)
    assert [len(history.games) for history in trials.histories] == game_indices.tolist()
    test_trials = trials[trials.folds == 2]
    expected_probabilities = [
        compute_reference_probabilities(BOOK, history, board)[move]
        for history, board, move in zip(test_trials.histories, test_trials.boards, test_trials.moves, strict=True)
    ]
    score = fitting.score(BOOK_TRIALS, BOOK, fold=2, repeats=200, progress=False)
    standard_errors = np.sqrt(score.variances)
    planner_log_probs = fitting.log_likelihood(PLANNER, test_trials).log_probs
    assert abs((score.log_probs - np.log(expected_probabilities)) / standard_errors).max() < 4
    assert abs((score.log_probs - planner_log_probs) / standard_errors).max() > 10


def test_learner_with_only_after_method_has_same_likelihood():
    class MinimalLearner:
        def after(self, history):
            return BOOK.after(history)

    actual = fitting.log_likelihood(MinimalLearner(), BOOK_TRIALS[:60], repeats=3)
    expected = fitting.log_likelihood(BOOK, BOOK_TRIALS[:60], repeats=3)
    assert np.array_equal(actual.log_probs, expected.log_probs)


@pytest.mark.slow
def test_book_parameters_are_recovered_and_improve_on_planner(tmp_path):
    parameters = [fitting.Parameter(name, -0.95, 0.95) for name in ("stay_after_win", "stay_after_loss")]
    model = fitting.Model("book", lambda **values: dataclasses.replace(BOOK, **values), parameters)
    true_book = dataclasses.replace(BOOK, stay_after_loss=0.25)
    simulation = simulate(true_book, CentralPolicy(centre_weight=1.2), 400, progress=False)
    trials = attach_histories(simulation.trials.select("first"))
    trials = trials[count_stones(trials.boards) < 2]
    fit = fitting.fit(trials, model, fold=1, out=tmp_path, settings=FAST_SETTINGS, jobs=1, progress=False).iloc[0]
    assert [fit.stay_after_win, fit.stay_after_loss] == pytest.approx([0.7, 0.25], abs=0.15)
    assert fit.test_nll < fitting.score(trials, PLANNER, fold=1, progress=False).nll - 0.1


def test_shuffled_moves_or_truncated_games_raise_input_error():
    with pytest.raises(InputError, match="in the order that they were played"):
        fitting.fit(BOOK_TRIALS[np.random.default_rng(0).permutation(len(BOOK_TRIALS))], "opening_book")
    with pytest.raises(InputError, match="none of these is played to its end"):
        fitting.log_likelihood(BOOK, BOOK_TRIALS[count_stones(BOOK_TRIALS.boards) < 4])


def test_learner_in_pool_or_unknown_parameter_raises_input_error():
    with pytest.raises(InputError, match="learns from game to game"):
        Pool([BOOK])
    with pytest.raises(InputError, match="unknown parameter 'stay'"):
        agents.make("opening_book", stay=1)
