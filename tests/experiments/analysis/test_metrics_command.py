import numpy as np
import pandas as pd
import pytest

import fitting
from agents import Cognitive
from experiments.analysis.unit_metrics import format_metrics
from experiments.simulation import simulate
from fourinarow_env import InputError
from tests.experiments.command_helpers import invoke_command


def test_metrics_command_writes_participant_and_move_tables(tmp_path):
    player = Cognitive(stop_probability=0.3)
    trials = simulate(player, player, 2, progress=False).trials
    fitting.write_trials(trials, tmp_path / "moves.csv")
    pd.DataFrame([{"participant": "first", **vars(player)}]).to_csv(tmp_path / "fits.csv")
    arguments = ["metrics", tmp_path / "fits.csv", "--moves", tmp_path / "moves.csv", "--max-nodes", 500]
    with pytest.raises(InputError, match="pass --out"):
        invoke_command(*arguments)
    output = invoke_command(*arguments, "--out", tmp_path)
    assert "have no exact value" in output
    header, first_row, *_ = output.splitlines()
    assert header.split() == ["participant", "moves", "planning_depth", "tree_size", "drop_rate"]
    assert first_row.split()[:2] == ["first", str(len(trials.select("first")))]
    assert pd.read_csv(tmp_path / "participant_metrics.csv").tree_size.tolist() == pytest.approx([3], abs=0.4)
    written_trials = fitting.read_trials(tmp_path / "move_metrics.csv")
    assert written_trials.compute_digest() == trials.select("first").compute_digest()


def test_format_metrics_joins_each_estimate_with_its_interval():
    metrics = pd.DataFrame({"participant": ["a", "b"], "condition": "", "moves": 9, "planning_depth": np.nan})
    metrics = metrics.assign(tree_size=[1234.5, 2], tree_size_low=[1e-5, np.nan], tree_size_high=[2000.0, np.nan])
    table = format_metrics(metrics)
    assert table.tree_size.tolist() == ["1230 (0 to 2000)", "2"]
    assert "planning_depth" not in table
