import pandas as pd

from experiments import web
from experiments.web.experiment.config import load_experiment
from fourinarow_env import Board
from tests.experiments.web.experiment.client import ParticipantClient

MARKS = "XXOO" + "." * 32


def test_board_is_sent_once_and_errors_are_counted(config_path):
    position = {"black": "1100".ljust(36, "0"), "white": "0011".ljust(36, "0")}
    pd.DataFrame([position] * 2).to_csv(config_path.with_name("boards.csv"))
    client = ParticipantClient(config_path, '[[block]]\ntask = "memory"\npositions = "boards.csv"\ntime_limits = [9]')
    client.submit_answer()
    for marks, seconds in ((MARKS, 2), ("X.XOOOX".ljust(36, "."), 9)):
        assert "board" not in client.view
        client.submit_answer()
        assert client.board == Board.from_text(MARKS)
        client.submit_answer()
        assert "board" not in client.post("join").json()
        assert client.submit_answer({"marks": "X"}).status_code == 400
        client.submit_answer({"marks": marks, "retention_time": 1}, seconds)

    tables = web.export(config_path)
    results = tables.reconstructions[["missed", "added", "wrong_colour", "correct", "timeout"]]
    assert results.to_numpy().tolist() == [[0, 0, 0, 1, False], [1, 3, 1, 0, True]]
    assert tables.reconstructions.recalled_white[1] == "000111".ljust(36, "0")
    assert tables.participants.memory_errors.tolist() == [2.5]


def test_standard_boards_differ_from_those_of_evaluations(config_path):
    config_path.write_text('block = [{task = "memory"}, {task = "evaluations"}]')
    memory_boards, rated_boards = (
        {stimulus.board for stimulus in task.get_design()["questions"]} for task in load_experiment(config_path).tasks
    )
    assert len(memory_boards - rated_boards) == 20
