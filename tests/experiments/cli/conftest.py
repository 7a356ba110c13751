import pytest

import fitting
from agents import Cognitive, Random
from experiments.simulation import simulate
from tests.commands import run_command

USER_MODULE_SOURCE = """
import numpy as np
import fitting

def play_left_biased(board, rng, bias=0.5):
    return board.legal_moves[0] if rng.random() < bias else rng.choice(board.legal_moves)

def play_last_square(board, rng):
    return board.legal_moves[-1]

def play_illegal_move(board, rng):
    return 0

model = fitting.Model("left_biased", play_left_biased, [fitting.Parameter("bias", 0, 0.9)])
"""


@pytest.fixture
def working_directory(tmp_path):
    """A directory with a user's module, `lab.py`, and simulated moves, `moves.csv`."""
    (tmp_path / "lab.py").write_text(USER_MODULE_SOURCE)
    trials = simulate(Cognitive(), Random(), 6, progress=False).trials
    fitting.write_trials(trials, tmp_path / "moves.csv")
    return tmp_path


@pytest.fixture
def cli(working_directory):
    """A function that runs a command line in `working_directory`."""
    return lambda command_line, stdin_text="": run_command(command_line, working_directory, stdin_text)
