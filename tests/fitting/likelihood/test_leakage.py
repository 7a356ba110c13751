"""Detection of overlap between the scored moves and the training set of a network or a prior."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import agents
import fitting
from fitting import Trials
from fitting.likelihood import MoveSketch, move_sketch
from fourinarow_env import InputError
from fourinarow_env.rules import count_stones
from fourinarow_env.rules.symmetry import rotate_180
from tests.helpers import CENTRAL_MODEL, simulate_trials

TRAINING_TRIALS = simulate_trials(agents.Random(), 12, seed=1)
UNSEEN_TRIALS = simulate_trials(agents.Random(), 60, seed=2)
FIXED_PARAMETERS = {"centre_weight": 2, "right_weight": 0}


def make_network(training_trials):
    weights = agents.make("human_net").weights
    sketch_text = MoveSketch.from_trials(training_trials).to_text()
    return agents.Network(dataclasses.replace(weights, training_hashes="", move_sketches=sketch_text))


def replace_labels(trials, **labels):
    return dataclasses.replace(trials, **{name: np.full(len(trials), label, object) for name, label in labels.items()})


def select_longest_game(trials):
    stone_counts = count_stones(trials.boards)
    last_row = stone_counts.argmax()
    return trials[last_row - stone_counts[last_row] : last_row + 1]


MODIFICATIONS = {
    "row_dropped": lambda trials: trials[1:],
    "relabelled": lambda trials: replace_labels(trials, participants="z", conditions="fast"),
    "reversed": lambda trials: trials[::-1],
    "rotated": lambda trials: dataclasses.replace(trials, boards=rotate_180(trials.boards), moves=35 - trials.moves),
    "one_id_per_move": lambda trials: dataclasses.replace(
        trials, participants=np.array([str(row) for row in range(len(trials))], object)
    ),
}


@pytest.mark.parametrize("fold", [None, 2])
@pytest.mark.parametrize("modification", MODIFICATIONS)
def test_score_rejects_modified_training_moves(modification, fold):
    with pytest.raises(InputError, match="data leakage"):
        fitting.score(MODIFICATIONS[modification](TRAINING_TRIALS), make_network(TRAINING_TRIALS), fold=fold)


def test_score_rejects_one_training_game_among_unseen_games():
    trials = Trials.join([UNSEEN_TRIALS, select_longest_game(TRAINING_TRIALS)])
    with pytest.raises(InputError, match="data leakage"):
        fitting.score(trials, make_network(TRAINING_TRIALS))


def test_score_accepts_other_games_with_same_openings():
    openings = TRAINING_TRIALS[count_stones(TRAINING_TRIALS.boards) < 14]
    fitting.score(Trials.join([openings, UNSEEN_TRIALS[:300]]), make_network(TRAINING_TRIALS))


def test_saved_network_accepts_only_excluded_fold(tmp_path):
    make_network(TRAINING_TRIALS[TRAINING_TRIALS.folds != 1]).save(tmp_path / "network.npz")
    network = agents.make(tmp_path / "network.npz", trait_1=1)
    fitting.score(TRAINING_TRIALS[1:], network, fold=1)
    with pytest.raises(InputError, match="test fold 2"):
        fitting.score(TRAINING_TRIALS[1:], network, fold=2)


def test_score_accepts_game_that_is_repeated_in_test_fold():
    game = select_longest_game(TRAINING_TRIALS)
    trials = Trials.join([dataclasses.replace(game, folds=np.full(len(game), fold)) for fold in (1, 2)])
    fitting.score(trials, make_network(game), fold=1)


def test_sampled_sketch_has_bounded_size_and_detects_overlap(monkeypatch):
    monkeypatch.setattr(move_sketch, "_SIZE_BITS", 1600)
    network = make_network(UNSEEN_TRIALS)
    assert len(network.weights.move_sketches) < 500
    fitting.score(TRAINING_TRIALS, network)
    with pytest.raises(InputError, match="data leakage"):
        fitting.score(UNSEEN_TRIALS[1:], network)


def test_fit_rejects_prior_from_overlapping_games():
    prior = pd.DataFrame({"parameter": list(FIXED_PARAMETERS), "low": -1, "high": 1, "learnt_from": ""})
    prior.loc[0, "learnt_from"] = MoveSketch.from_trials(TRAINING_TRIALS).to_text()
    with pytest.raises(InputError, match="the prior's training set includes moves of participant"):
        fitting.fit(TRAINING_TRIALS[1:], CENTRAL_MODEL, prior=prior, fold=1)


@pytest.mark.parametrize("length", [10, 60, -4, -8])
def test_truncated_sketch_raises_input_error(length):
    with pytest.raises(InputError, match="corrupt"):
        MoveSketch.from_text(MoveSketch.from_trials(TRAINING_TRIALS).to_text()[:length])


def test_score_fits_rejects_other_folds_for_table_in_study(tmp_path):
    trials = dataclasses.replace(TRAINING_TRIALS, folds=None)
    fitting.fit(trials, CENTRAL_MODEL, out=tmp_path, fold=3, fixed=FIXED_PARAMETERS, seed=7, jobs=1, progress=False)
    table_path = tmp_path / "fits.csv"
    fitting.score_fits(dataclasses.replace(trials, folds=trials.assign_folds(7)), table_path, CENTRAL_MODEL)
    with pytest.raises(InputError, match="held-out fold is unknown"):
        fitting.score_fits(dataclasses.replace(trials, folds=trials.assign_folds(8)), table_path, CENTRAL_MODEL)


def test_packaged_sketches_recognise_part_of_their_training_data(human_data):
    with pytest.raises(InputError, match="data leakage"):
        fitting.score(fitting.read_trials(human_data / "lab/time_pressure.csv")[1:1000], agents.make("human_net"))
    with pytest.raises(InputError, match="data leakage"):
        fitting.fit(fitting.read_trials(human_data / "lab/human_vs_human.csv")[1:100], prior="humans", cv=True)
