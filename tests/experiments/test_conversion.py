import dataclasses

import numpy as np
import pandas as pd
import pytest

import agents
import fitting
from experiments.conversion import convert
from experiments.ratings import rate
from experiments.simulation import simulate
from fourinarow_env import InputError

SIMULATION = simulate(agents.Cognitive(), agents.make("no_tree"), 8, names=("007", "=a/b"), progress=False)
TRIALS = dataclasses.replace(SIMULATION.trials, response_times=np.arange(len(SIMULATION.trials)) / 8 + 0.007)


@pytest.fixture
def native_path(tmp_path):
    fitting.write_trials(TRIALS, tmp_path / "native.csv")
    return tmp_path / "native.csv"


@pytest.mark.parametrize(("bit_order", "time_unit"), [("low", "s"), ("high", "ms")])
def test_bitmasks_round_trip_through_file_without_bit_order_or_time_unit(native_path, tmp_path, bit_order, time_unit):
    options = {"bit_order": bit_order, "time_unit": time_unit}
    convert(native_path, "bitmask", **options).save(tmp_path / "masks.txt")
    first_row = (tmp_path / "masks.txt").read_text().split("\n")[0].split("\t")
    square = TRIALS.moves[0] if bit_order == "low" else 35 - TRIALS.moves[0]
    time = "7" if time_unit == "ms" else "0.007"
    assert first_row == ["0", "0", "Black", str(1 << square), time, str(TRIALS.folds[0]), "007"]
    convert(tmp_path / "masks.txt").save(tmp_path / "unoriented.csv")
    for filename in ("masks.txt", "unoriented.csv"):
        actual = fitting.trials_frame(fitting.read_trials(tmp_path / filename, **options))
        pd.testing.assert_frame_equal(actual, fitting.trials_frame(TRIALS))
    convert(tmp_path / "unoriented.csv", "bitmask").save(tmp_path / "round_trip.txt")
    assert (tmp_path / "round_trip.txt").read_text() == (tmp_path / "masks.txt").read_text()


def test_games_and_outcomes_are_reconstructed(native_path, tmp_path):
    table = convert(native_path).table
    outcomes = table.groupby(["participant", "game"]).outcome.first()
    assert {name: (outcomes[name] == "win").sum() for name in SIMULATION.wins} == SIMULATION.wins
    assert (outcomes == "win").sum() == (outcomes == "loss").sum() == 8 - SIMULATION.draws
    convert(native_path, "games").save(tmp_path / "games.csv")
    pd.testing.assert_frame_equal(rate(tmp_path / "games.csv").table, rate(native_path).table)


def test_reversed_moves_have_no_outcomes(tmp_path):
    fitting.write_trials(TRIALS[::-1], tmp_path / "reversed.csv")
    conversion = convert(tmp_path / "reversed.csv")
    assert set(conversion.table.outcome) == {""}
    assert "moves in no complete game" in conversion.notes[-1]
    with pytest.raises(InputError, match="no finished game"):
        convert(tmp_path / "reversed.csv", "games")


def test_authors_tournament_has_expected_result_fractions(human_data):
    fractions = convert(human_data / "formats/tournament.pgn").table.winner.value_counts(normalize=True)
    assert fractions.round(3).to_dict() == {"black": 0.542, "white": 0.411, "draw": 0.047}
