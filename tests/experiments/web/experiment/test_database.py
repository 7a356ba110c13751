import contextlib
import http.client
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pandas as pd
import pytest

import agents
from experiments import web
from experiments.devtools.benchmarks.web import LONG_GAMES_BLOCK, Participant, run_server
from fourinarow_env import InputError
from tests.experiments.web.experiment.client import ALL_TASKS_CONFIG, ParticipantClient


def test_first_answer_freezes_blocks_but_not_instructions(config_path):
    ParticipantClient(config_path, ALL_TASKS_CONFIG)
    ParticipantClient(config_path, LONG_GAMES_BLOCK).submit_answer()
    assert ParticipantClient(config_path, f'{LONG_GAMES_BLOCK}instructions = "Go"').join_as("bob").view["text"] == "Go"
    with pytest.raises(InputError, match="contains answers to other blocks"):
        ParticipantClient(config_path, ALL_TASKS_CONFIG)


def test_group_opponent_is_recorded_by_name_and_cannot_change(config_path):
    opponents = pd.DataFrame([{"participant": 7, **vars(agents.Cognitive(stop_probability=1))}])
    opponents_path = config_path.with_name("opponents.csv")
    opponents.to_csv(opponents_path)
    client = ParticipantClient(config_path, f'{LONG_GAMES_BLOCK}opponent = "opponents.csv"')
    client.submit_answer()
    client.submit_answer(13)
    assert web.export(config_path).moves.opponent.tolist() == ["opponents.csv: 7"]
    opponents.assign(lapse_rate=1).to_csv(opponents_path)
    with pytest.raises(InputError, match="other blocks or opponents"):
        ParticipantClient(config_path)


def test_unrelated_file_is_rejected_and_unmodified(config_path):
    database_path = config_path.with_suffix(".sqlite")
    with contextlib.closing(sqlite3.connect(database_path)) as connection:
        connection.execute("CREATE TABLE unrelated (x)")
    cases = [(database_path.read_bytes(), "not an experiment's"), (b"some text " * 99, "not a database")]
    for content, message in cases:
        database_path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            ParticipantClient(config_path, LONG_GAMES_BLOCK)
        assert database_path.read_bytes() == content


def test_rejected_file_is_closed(config_path):
    database_path = config_path.with_suffix(".sqlite")
    database_path.write_text("some text " * 99)
    connection = sqlite3.connect(database_path)
    with mock.patch("sqlite3.connect", return_value=connection), pytest.raises(InputError, match="not a database"):
        web.export(config_path)
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        connection.cursor()


@pytest.mark.slow
def test_acknowledged_moves_survive_server_kill(config_path):
    config_path.write_text(LONG_GAMES_BLOCK)
    participants = [Participant(index) for index in range(200)]
    acknowledged_moves = {participant.credentials["participant"]: [] for participant in participants}

    def count_acknowledged_moves():
        return sum(map(len, acknowledged_moves.values()))

    def play_until_disconnected(participant):
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                square = participant.submit_response()
                if square is not None:
                    acknowledged_moves[participant.credentials["participant"]].append(square)

    for _ in range(2):
        with run_server(config_path) as (server, port), ThreadPoolExecutor(len(participants)) as executor:
            for participant in participants:
                participant.join_session(port)
            target_count = count_acknowledged_moves() + 1000
            futures = [executor.submit(play_until_disconnected, participant) for participant in participants]
            while count_acknowledged_moves() < target_count and not any(future.done() for future in futures):
                time.sleep(0.01)
            server.kill()
        assert all(future.result() is None for future in futures)

        exported_moves = web.export(config_path).moves
        for participant_id, stored_moves in exported_moves.groupby("participant").move:
            expected_moves = acknowledged_moves[participant_id]
            assert stored_moves.tolist()[: len(expected_moves)] == expected_moves
            assert len(stored_moves) - len(expected_moves) <= 1  # one move may be stored but not yet acknowledged
            acknowledged_moves[participant_id] = stored_moves.tolist()
        assert len(exported_moves) == count_acknowledged_moves() >= target_count
