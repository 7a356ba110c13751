import dataclasses
import re

import numpy as np
import pandas as pd
import pytest

import agents
import fitting
from agents import Cognitive, Random, Switch
from agents.cognitive import compute_heuristic_values
from experiments import analysis
from experiments.analysis.planners import measure_on_trials
from experiments.analysis.positions import Positions, find_positions
from fitting.data import find_participant_games
from fourinarow_env import as_policy, choose_move, make_seeds
from fourinarow_env.rules import count_stones
from tests.experiments.analysis.helpers import TRIALS, load_study

POSITIONS = Positions(*(array[:200] for array in find_positions(None)))
IS_LATE = count_stones(POSITIONS.boards) >= 12
EARLY = Cognitive(stop_probability=0.2, drop_rate=0.1)
LATE = Cognitive(stop_probability=1, drop_rate=0.5, lapse_rate=0, w_three=9)
STAGED = Switch([EARLY, LATE], lambda boards: count_stones(boards) >= 12)


class Wrapper:
    planner = STAGED

    def sample(self, boards, seeds):
        return self.planner.sample(boards, seeds)


class OverridingSubclass(Cognitive):
    def sample(self, boards, seeds):
        return LATE.sample(boards, seeds)


class TiringLearner:
    def after(self, history):
        return agents.Variant(iterations=1 + len(history.games), lapse_rate=0, pruning_threshold=100)


def measure(player, positions=POSITIONS):
    return analysis.player_metrics(player, positions, searches=5 * len(positions.boards))


@pytest.mark.parametrize("player", [STAGED, Wrapper(), agents.OpeningBook(STAGED)], ids=["switch", "wrapper", "book"])
def test_metrics_of_a_switch_combine_each_player_on_its_own_boards(player, capsys):
    metrics = measure(player)
    early_metrics = measure(EARLY, Positions(*(array[~IS_LATE] for array in POSITIONS)))
    late_metrics = measure(LATE, Positions(*(array[IS_LATE] for array in POSITIONS)))
    for name in ("tree_size", "nodes", "planning_depth", "search_effect", "drop_rate"):
        assert metrics[name] == pytest.approx(np.where(IS_LATE, late_metrics[name], early_metrics[name]).mean())
    values = np.where(IS_LATE, *(compute_heuristic_values(member, POSITIONS.boards) for member in (LATE, EARLY)))
    assert metrics["heuristic_quality"] == pytest.approx(np.corrcoef(np.tanh(values / 20), POSITIONS.values)[0, 1])
    assert metrics["scaled_heuristic_quality"] > 0.3
    assert capsys.readouterr().err == ""


def test_metrics_of_a_random_switch_are_expectations():
    metrics = measure(Switch([EARLY, LATE, Random()], lambda boards: np.tile([0.25, 0.75, 0], (len(boards), 1))))
    early_metrics = measure(EARLY)
    assert metrics["planning_depth"] == pytest.approx(0.25 * early_metrics["planning_depth"])
    assert metrics["tree_size"] == pytest.approx(0.25 * early_metrics["tree_size"] + 0.75)
    assert metrics["drop_rate"] == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("player", "message"),
    [
        (as_policy(lambda board, rng: choose_move(EARLY, board, rng)), "no tree_size, planning_depth, .*agents.Switch"),
        (Switch([EARLY, Random()], STAGED.select), "no tree_size, planning_depth, search_effect, drop_rate, heuristic"),
        (OverridingSubclass(), "no tree_size, planning_depth, search_effect: .*planner"),
        (agents.Variant(depth=1), "no planning_depth: a fixed-depth search"),
    ],
    ids=["function", "switch", "subclass", "fixed_depth"],
)
def test_missing_metrics_are_reported(player, message, capsys):
    assert np.isnan(measure(player)["planning_depth"])
    assert re.search(message, capsys.readouterr().err)


def test_missing_metrics_are_reported_once_for_a_study(capsys):
    analysis.participant_metrics(load_study(pd.DataFrame({"participant": ["deep", "shallow"], "model": "chance"})))
    assert capsys.readouterr().err.count("The model chance has no tree_size") == 1


def test_study_of_a_switch_has_move_metrics_and_predicted_times():
    boards = POSITIONS.boards[:20]
    moves = STAGED.sample(boards, make_seeds(0, 20))
    trials = dataclasses.replace(TRIALS.select("deep")[:20], boards=boards, moves=moves, response_times=np.ones(20))
    model = fitting.Model("staged", lambda unused: STAGED, [fitting.Parameter("unused", 0, 1)])
    study = load_study(pd.DataFrame([{"participant": "deep", "unused": 0}]), trials, model=model, samples=40)
    table = analysis.move_metrics(study, max_nodes=1)
    assert set(table.tree_size[table.stones >= 12]) == {1}
    assert table.tree_size[table.stones < 12].mean() > 2
    assert table.heuristic_value.notna().all()
    assert analysis.predict_response_times(study).tree_size.notna().all()


def test_learner_is_measured_with_its_policy_in_each_game():
    trials = TRIALS.select("deep")
    iteration_counts = measure_on_trials(
        TiringLearner(), trials, lambda policy, boards: np.full(len(boards), policy.iterations)
    )
    assert iteration_counts.tolist() == (1 + find_participant_games(trials).game_indices).tolist()
    assert measure(TiringLearner())["tree_size"] == 1


def test_metrics_of_intermittent_search_equal_those_of_a_random_switch():
    searching_player = Cognitive(stop_probability=0.05, lapse_rate=0.1)
    members = [searching_player, dataclasses.replace(searching_player, stop_probability=1)]
    expected_metrics = analysis.player_metrics(Switch(members, lambda boards: np.tile([0.4, 0.6], (len(boards), 1))))
    metrics = analysis.player_metrics(agents.Variant(**vars(searching_player), search_probability=0.4))
    assert metrics == pytest.approx(expected_metrics, rel=0.08)
