"""Two simulated participants, their true parameters as fits, and their games."""

import dataclasses
import functools

import numpy as np
import pandas as pd

from agents import Cognitive
from experiments import analysis
from experiments.simulation import simulate
from fourinarow_env import Board

PLAYERS = {
    "deep": Cognitive(stop_probability=0.04, drop_rate=0.1),
    "shallow": Cognitive(stop_probability=1, drop_rate=0.4),
}
FITS = pd.DataFrame({"participant": name, **vars(player)} for name, player in PLAYERS.items())
TRIALS = simulate(*PLAYERS.values(), 14, names=tuple(PLAYERS), progress=False).trials


def load_study(fits, trials=TRIALS, **options):
    """Load `fits` and `trials` without progress bars. `options` are passed to `analysis.load_study`."""
    return analysis.load_study(fits, trials, progress=False, **options)


@functools.cache
def get_shared_study():
    """Return the study of `FITS` and `TRIALS`. It is cached, so that test modules share its simulations."""
    return load_study(FITS)


@functools.cache
def get_two_move_study():
    """Return a cached study of two moves: an opening in a corner, and a block of one of two threats."""
    boards = np.array([Board(), Board.from_moves([0, 11, 8, 12, 27, 13])])
    participants = np.array(["deep", "deep"], object)
    trials = dataclasses.replace(TRIALS[:2], participants=participants, boards=boards, moves=np.array([0, 10]))
    return load_study(FITS[:1], trials, samples=4000)
