from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import agents
import fitting
from agents.pretrained.ladder import get_level_agent_names
from experiments import web
from experiments.cli import app
from experiments.devtools.benchmarks.web import LONG_GAMES_BLOCK
from fitting.data.game_table import read_games, read_played_games
from fourinarow_env import Board
from tests.experiments.web.experiment.client import ALL_TASKS_CONFIG, SECRET_KEY, ParticipantClient


class TestCompletedExperiment:
    @pytest.fixture(scope="class")
    @classmethod
    def completed_run(cls, tmp_path_factory):
        """The client, its moves and the export directory, after one participant has finished every task."""
        config_path = tmp_path_factory.mktemp("experiment") / "study.toml"
        client = ParticipantClient(config_path, ALL_TASKS_CONFIG)
        move_rows = client.finish_experiment(agents.make("ppo"))
        export_directory = config_path.with_name("data")
        CliRunner().invoke(app, ["export", str(config_path), "--out", str(export_directory)], catch_exceptions=False)
        return client, move_rows, export_directory

    def test_exported_moves_match_answers(self, completed_run):
        _, move_rows, export_directory = completed_run
        trials = fitting.read_trials(export_directory / "moves.csv")
        assert np.column_stack([trials.boards, trials.moves]).tolist() == move_rows
        assert set(trials.response_times) == {1.5}
        assert set(trials.conditions) == {"limit_5s", "limit_20s"}
        assert pd.read_csv(export_directory / "participants.csv").finished.tolist() == [True]

    def test_exported_judgements_match_answers(self, completed_run):
        _, _, export_directory = completed_run
        choices = fitting.read_dataset(export_directory / "choices.csv").judgements
        evaluations = fitting.read_dataset(export_directory / "evaluations.csv").judgements
        assert len(choices.drop_duplicates()) == 3
        assert choices.choice.equals(choices.option_2)
        assert evaluations.rating.tolist() == [6, 6]

    def test_exported_games_follow_staircase(self, completed_run):
        _, _, export_directory = completed_run
        games_path = export_directory / "games.csv"
        level = 3
        for game_index, game in enumerate(read_games(games_path).itertuples()):
            participant_colour = "white" if game_index % 2 else "black"
            opponent_colour = "black" if game_index % 2 else "white"
            assert getattr(game, participant_colour) == "ann"
            assert getattr(game, opponent_colour) in get_level_agent_names(level)
            if game.winner == participant_colour:
                level = min(level + 1, 6)
            elif game.winner == opponent_colour:
                level -= 1
        assert level > 3
        assert all(Board.from_moves(game.moves).is_over for game in read_played_games(games_path))

    def test_responses_contain_no_hints(self, completed_run):
        client, _, _ = completed_run
        for word in ("ladder", "level", "value", "seed"):
            assert not any(word in text for text in client.response_texts)

    def test_workbench_and_database_are_not_served(self, completed_run):
        client, _, _ = completed_run
        workbench_paths = ["api/config", "api/inspect", "api/solve", "inspect.js", "shared/%2e%2e/workbench/play.js"]
        for path in [*workbench_paths, "study.sqlite"]:
            assert client.http_client.get(path).status_code == 404


def test_answer_is_idempotent_across_retries_and_restart(config_path):
    client = ParticipantClient(config_path, LONG_GAMES_BLOCK)
    client.submit_answer()
    with ThreadPoolExecutor(8) as executor:
        views = list(executor.map(lambda _: client.submit_answer(13, step=1).json(), range(16)))
    views += [client.submit_answer(0, step=step).json() for step in (0, 1, 9)]
    view_after_restart = ParticipantClient(config_path).view
    assert views == [view_after_restart] * len(views)
    assert web.export(config_path).moves.move.tolist() == [13]
    assert view_after_restart["board"]["marks"].count(".") == 34


def test_invalid_move_is_rejected(config_path):
    client = ParticipantClient(config_path, LONG_GAMES_BLOCK)
    client.submit_answer()
    client.submit_answer(13)
    for answer, seconds in ((13, 1), (36, 1), (None, 1), (-1, 1), (1.5, 1), (True, 1), ("3", 1), (3, -1)):
        assert client.submit_answer(answer, seconds).status_code == 400
    assert len(web.export(config_path).moves) == 1


@pytest.mark.parametrize(("task", "invalid_answer"), [("choices", 99), ("evaluations", 8)])
def test_invalid_judgement_is_rejected(config_path, task, invalid_answer):
    client = ParticipantClient(config_path, f'[[block]]\ntask = "{task}"')
    client.submit_answer()
    assert client.submit_answer(invalid_answer).status_code == 400
    assert client.submit_answer(None).status_code == 400


def test_timeout_loses_game_and_reload_omits_response_time(config_path):
    client = ParticipantClient(config_path, f'{LONG_GAMES_BLOCK}time_limits = [5]\nopponent = "random"')
    client.submit_answer()
    client.submit_answer(13, interrupted=True)
    empty_square = client.view["board"]["marks"].index(".")
    for late_answer in (empty_square, None):
        client.submit_answer(late_answer, seconds=5.1)
        assert client.view["phase"] == "over"
        assert client.view["reward"] == -1
        client.submit_answer()
    tables = web.export(config_path)
    game_rows = tables.games[["black", "winner", "timeout"]].to_numpy().tolist()
    assert game_rows == [["ann", "white", True], ["random", "black", True]]
    assert tables.moves.outcome.tolist() == ["loss"]
    assert tables.moves.response_time.isna().all()


def test_timed_block_ends_after_game_that_exceeds_minutes(config_path):
    client = ParticipantClient(config_path, '[[block]]\ntask = "games"\nminutes = 0.5\nthinking = false')
    client.finish_experiment(agents.Random())
    seconds_per_game = web.export(config_path).moves.groupby("number").response_time.sum()
    assert seconds_per_game.iloc[:-1].sum() < 30 <= seconds_per_game.sum()


def test_participant_id_is_bound_to_key_until_released(config_path):
    client = ParticipantClient(config_path, LONG_GAMES_BLOCK)
    client.submit_answer()
    second_key = "b" * 32
    assert client.post("join", key=second_key).status_code == 403
    assert client.submit_answer(13, key=second_key).status_code == 403
    web.release_participant(config_path, "ann")
    assert client.post("join").status_code == 403
    assert client.post("join", key=second_key).json()["step"] == 1
    assert client.post("join").status_code == 403
    for _ in range(2):  # a second release readmits every browser
        web.release_participant(config_path, "ann")
    assert client.post("join").is_success
    assert SECRET_KEY.encode() not in config_path.with_suffix(".sqlite").read_bytes()


def test_join_rejects_invalid_id_and_excess_participant(config_path):
    client = ParticipantClient(config_path, f"most_participants = 2\n{LONG_GAMES_BLOCK}")
    for participant_id, expected_status in (("=1+1", 400), ("a\n", 400), ("bob", 200), ("cy", 403)):
        assert client.post("join", participant=participant_id).status_code == expected_status
