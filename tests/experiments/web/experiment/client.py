"""An in-process client for the experiment application."""

import copy

from starlette.testclient import TestClient

from experiments.web.experiment.routes import create_experiment_app
from fourinarow_env import Board, choose_move

ALL_TASKS_CONFIG = """
seed = 1
[[block]]
task = "games"
games = 4
time_limits = [5, 20]
[[block]]
task = "choices"
trials = 3
[[block]]
task = "evaluations"
trials = 2
"""
SECRET_KEY = "a" * 32
# Simulated, in the layout of `turing_segments`. Every segment by people ends on square 22, and no other does.
SEGMENTS_CSV = "start,people,models\n,13 22,4\n13,22,12 14\n13 12,21 22,3 4 5\n4 5 6,22,7\n"


class ParticipantClient:
    """Creates the application for `config_path`, after writing any `config_text` to it, and joins as "ann"."""

    def __init__(self, config_path, config_text=None):
        if config_text:
            config_path.write_text(config_text)
        self.http_client = TestClient(create_experiment_app(config_path), "http://localhost")
        self.response_texts = []
        self.participant_id = "ann"
        self.post("join")

    def join_as(self, participant_id, **body):
        """Return a client of the same application that has joined as `participant_id`, with `body` in the request."""
        client = copy.copy(self)
        client.participant_id = participant_id
        client.response_texts = []
        client.post("join", **body).raise_for_status()
        return client

    @property
    def board(self):
        return Board.from_text(self.view["board"]["marks"])

    def post(self, route, **body):
        """Send `body` and the credentials to `route`, and update `view` if the request succeeds."""
        credentials = {"participant": self.participant_id, "key": SECRET_KEY}
        response = self.http_client.post(f"/api/{route}", json=credentials | body)
        if response.is_success:
            self.view = response.json()
        self.response_texts.append(response.text)
        return response

    def submit_answer(self, answer=None, seconds=1.5, **overrides):
        """Send `answer` and `seconds` for the current step. `overrides` replace fields of the request."""
        body = {"step": self.view["step"], "answer": answer, "seconds": seconds, **overrides}
        return self.post("answer", **body)

    def submit_valid_answer(self, policy=None):
        """Answer the current step with `choose_answer`, and return that answer."""
        answer = choose_answer(self.view, policy)
        self.submit_answer(answer).raise_for_status()
        return answer

    def finish_experiment(self, policy=None):
        """Answer every remaining step, moving with `policy`, and return `[black, white, square]` per move in a game."""
        move_rows = []
        while self.view["phase"] != "done":
            board = self.board if self.view["phase"] == "move" else None
            answer = self.submit_valid_answer(policy)
            if board is not None:
                move_rows.append([*board, answer])
        return move_rows


def choose_answer(view, policy=None):
    """Return a valid answer to `view`, or a correct one to the standard quiz. A move is `policy`'s, or the first."""
    if view["phase"] in ("move", "single_move", "puzzle"):
        board = Board.from_text(view["board"]["marks"])
        return choose_move(policy, board, 0) if policy else board.legal_moves[0]
    if view["phase"] == "choice":
        return view["options"][-1]
    answers_by_task = {"consent": 1, "quiz": [1, 1, 1]}
    answers_by_phase = {"rating": 6, "judge": 80, "recall": {"marks": "." * 36}}
    return answers_by_task.get(view["task"], answers_by_phase.get(view["phase"]))
