import numpy as np
import pandas as pd
import pytest

import agents
import fitting
from agents.pretrained.package_data import DATA_DIRECTORY, read_packaged_csv
from experiments.web.workbench.player_fit import fit_player
from experiments.web.workbench.player_summary import summarise_player
from fitting.data import format_bitboards
from fitting.models import Draws
from fourinarow_env import Board
from tests.experiments.web.workbench.helpers import simulate_user_games

TYPICAL_VALUES = {
    "pruning_threshold": 0.8,
    "passive_scale": 0.4,
    "w_connected": 1.9,
    "w_unconnected": 1.8,
    "w_three": 7,
    "w_four": 30,
}
POPULATION = {
    name: np.array([float(row[name]) for row in read_packaged_csv("population.csv").values()])
    for name in ("drop_rate", "heuristic_quality", "planning_depth", "w_center", "passive_scale")
}


def summarise_drop_rate(values):
    draws = {name: population[None] for name, population in POPULATION.items()}
    return summarise_player(Draws({**draws, "drop_rate": values[None]}))[0]


def test_fit_describes_simulated_player(workbench_client):
    games = simulate_user_games(agents.Cognitive(**TYPICAL_VALUES, w_center=1.5, drop_rate=0.55), 12)
    metrics = workbench_client.post("/api/fit", json={"games": games}).json()["metrics"]
    comparisons = {metric["title"]: metric["comparison"] for metric in metrics}
    assert comparisons["Overlooking"] == "You overlook more patterns than most people."
    assert comparisons["Liking for the centre"] == "You favour the centre more than most people."


def test_random_moves_have_no_metrics(workbench_client):
    games = simulate_user_games(agents.Random(), 4)
    expected_move_count = sum(len(game["moves"][game["colour"] :: 2]) for game in games)
    response = workbench_client.post("/api/fit", json={"games": games}).json()
    assert response == {"move_count": expected_move_count, "metrics": []}


@pytest.mark.parametrize(
    ("low_quantile", "high_quantile", "expected_comparison"),
    [
        (0, 0.4, "You overlook fewer patterns than most people."),
        (0.45, 0.9, "You probably overlook more patterns than most people."),
        (0.35, 0.65, "You are close to the typical player."),
        (0, 1, "Your moves do not yet show how you compare."),
    ],
)
def test_comparison_is_as_certain_as_posterior(low_quantile, high_quantile, expected_comparison):
    values = np.quantile(POPULATION["drop_rate"], np.linspace(low_quantile, high_quantile, 200))
    assert summarise_drop_rate(values)["comparison"] == expected_comparison


def test_estimate_states_median_and_interval():
    estimate = summarise_drop_rate(np.linspace(0, 0.2, 1001))["estimate"]
    assert "miss about 10% of" in estimate
    assert "from 1% to 19%" in estimate


@pytest.mark.slow
def test_posterior_matches_full_fit():
    games = [(game["moves"], game["colour"]) for game in simulate_user_games(agents.Cognitive(**TYPICAL_VALUES), 12)]
    rows = [
        (*format_bitboards(np.array(Board.from_moves(moves[:ply]))), moves[ply], "user")
        for moves, colour in games
        for ply in range(colour, len(moves), 2)
    ]
    trials = pd.DataFrame(rows, columns=["black", "white", "move", "participant"])
    draws = fit_player(games).draws
    prior_path = DATA_DIRECTORY / "population_prior.csv"
    [expected_draws] = fitting.fit(trials, prior=prior_path, progress=False).draws
    for name in ("drop_rate", "w_center", "passive_scale"):
        tolerance = 0.5 * expected_draws.values[name].std()
        assert draws.get_intervals()[name] == pytest.approx(expected_draws.get_intervals()[name], abs=tolerance)
