import fitting
from experiments import web
from fitting.data import read_set_boards
from fourinarow_env import Board
from tests.experiments.web.experiment.client import ParticipantClient

CONFIG = """
[[block]]
task = "single_moves"
trials = 4
condition = "before"
[[block]]
task = "single_moves"
trials = 3
"""


def test_single_moves_are_exported_as_trials_with_the_fold_of_their_board(config_path):
    client = ParticipantClient(config_path, CONFIG)
    expected_rows = []
    while client.view["phase"] != "done":
        answer = None
        if client.view["phase"] == "single_move":
            board = Board.from_text(client.view["board"]["marks"])
            occupied_square = min(set(range(36)) - set(board.legal_moves))
            for invalid_answer in (occupied_square, None):
                assert client.submit_answer(invalid_answer).is_client_error
            answer = board.legal_moves[-1]
            expected_rows.append([*board, answer])
        assert client.submit_answer(answer).is_success

    web.export(config_path).save(config_path.parent)
    trials = fitting.read_trials(config_path.with_name("single_moves.csv"))
    boards = trials.boards.tolist()
    assert [[*board, move] for board, move in zip(boards, trials.moves, strict=True)] == expected_rows
    assert trials.conditions.tolist() == ["before"] * 4 + ["no_condition"] * 3
    assert trials.folds.tolist() == [1 + read_set_boards().tolist().index(board) % 5 for board in boards]
    assert set(trials.response_times) == {1.5}
