"""What applies to every task: links, practice, time limits, the bonus, dwell times and the researcher's view."""

import contextlib
import sqlite3

import pandas as pd

import agents
import fitting
from agents.pretrained.ladder import get_level_agent_names
from experiments import web
from experiments.analysis.dwell_table import DWELL_COLUMNS
from experiments.ground_truth import read_puzzles
from tests.experiments.web.experiment.client import SECRET_KEY, ParticipantClient

CONSENT_BLOCK = '[[block]]\ntask = "consent"\ninstructions = "Form"\n'
SINGLE_MOVES_BLOCK = '[[block]]\ntask = "single_moves"\ntrials = 2\n'


def test_completion_link_has_kept_parameters_and_is_secret_until_the_end(config_path):
    settings = (
        'link_parameters = ["STUDY_ID"]\ncompletion_url = "http://localhost/?cc=C4R9&id={participant}&s={STUDY_ID}"'
    )
    client = ParticipantClient(config_path, f"{settings}\n{CONSENT_BLOCK}{SINGLE_MOVES_BLOCK}")
    client = client.join_as("a@b", link={"STUDY_ID": "x&y", "EMAIL": "unlisted"})
    client.post("join", link={"STUDY_ID": "changed"})
    client.finish_experiment()
    assert client.view["url"] == "http://localhost/?cc=C4R9&id=a%40b&s=x%26y"
    assert not any("C4R9" in text for text in client.response_texts[:-1])
    assert web.export(config_path).participants.STUDY_ID.tolist() == ["x&y"]
    assert b"unlisted" not in config_path.with_suffix(".sqlite").read_bytes()


def test_practice_is_exported_apart_and_does_not_move_the_staircase(config_path):
    games_block = '[[block]]\ntask = "games"\nthinking = false\ntime_limits = [5]\n'
    client = ParticipantClient(config_path, f"{games_block}games = 2\npractice = true\n{games_block}games = 1")
    client.submit_answer()
    client.submit_answer(13)
    while client.view["part"] == 1:
        client.submit_answer()  # loses on time
    move_rows = client.finish_experiment(agents.Random())
    tables = web.export(config_path)
    assert tables.moves.move.tolist() == [square for _, _, square in move_rows]
    assert tables.games.block.tolist() == [2]
    assert tables.games.white[0] in get_level_agent_names(3)
    assert set(tables.moves.game) == set(tables.games.game)
    practice_tables = web.export(config_path, practice=True)
    assert practice_tables.moves.move.tolist() == [13]
    assert practice_tables.timeouts.number.tolist() == [1, 2]


def test_late_trial_is_exported_only_as_a_timeout(config_path):
    client = ParticipantClient(config_path, '[[block]]\ntask = "single_moves"\ntrials = 3\ntime_limits = [4]')
    client.submit_answer()
    assert client.view["limit"] == 4
    client.submit_answer(None, seconds=4)
    client.submit_answer(client.board.legal_moves[0], seconds=4.1)
    client.submit_answer(client.board.legal_moves[0], seconds=3.9)
    tables = web.export(config_path)
    assert tables.timeouts[["number", "task", "time_limit"]].to_numpy().tolist() == [
        [n, "single_moves", 4] for n in (1, 2)
    ]
    assert tables.single_moves.number.tolist() == [3]
    assert fitting.read_trials(tables.single_moves).conditions.tolist() == ["limit_4s"]


def test_bonus_counts_correct_answers_up_to_the_maximum(config_path):
    config = 'currency = "£"\nmax_bonus = 0.35\n[[block]]\ntask = "puzzles"\ntrials = 4\nbonus = 0.1'
    first_client = ParticipantClient(config_path, config)
    assert first_client.view["bonus"] == "£0.10"
    solutions = read_puzzles().set_index(["black", "white"]).move
    final_bonuses = []
    for correct_count in (0, 3, 4):
        client = first_client.join_as(f"p{correct_count}")
        client.submit_answer()
        for trial_index in range(4):
            assert "bonus" not in client.view  # a running total would reveal which answers are correct
            solution = int(solutions[tuple(client.board)])
            wrong_move = min(set(client.board.legal_moves) - {solution})
            client.submit_answer(solution if trial_index < correct_count else wrong_move)
        final_bonuses.append(client.view["bonus"])
    assert final_bonuses == [None, "£0.30", "£0.35"]
    tables = web.export(config_path)
    assert tables.bonuses.to_numpy().tolist() == [["p3", 0.3], ["p4", 0.35]]
    assert tables.participants.puzzle_accuracy.tolist() == [0, 0.75, 1]
    assert tables.puzzle_moves.groupby("participant").length.agg(sorted).tolist() == [[2, 3, 4, 5]] * 3


def test_dwell_times_are_stored_only_if_the_cursor_is_tracked(tmp_path):
    dwell_times = [square / 100 for square in range(36)]
    tables = []
    for index, setting in enumerate(("", "track_cursor = true")):
        client = ParticipantClient(tmp_path / f"{index}.toml", f"{setting}\n{SINGLE_MOVES_BLOCK}")
        client.submit_answer()
        assert client.submit_answer(client.board.legal_moves[0], dwell=[1.0]).status_code == 400
        client.submit_answer(client.board.legal_moves[0], dwell=dwell_times)
        client.submit_valid_answer()
        tables.append(web.export(tmp_path / f"{index}.toml").single_moves)
    assert "dwell_0" not in tables[0]
    assert tables[1].loc[0, DWELL_COLUMNS].tolist() == dwell_times
    assert pd.isna(tables[1].loc[1, DWELL_COLUMNS]).all()


def test_progress_needs_the_token_and_lists_each_status(config_path):
    client = ParticipantClient(config_path, CONSENT_BLOCK + SINGLE_MOVES_BLOCK)
    client.join_as("bob").finish_experiment()
    client.join_as("cy").submit_answer(0)
    client.join_as("di").submit_answer(1)
    with contextlib.closing(sqlite3.connect(config_path.with_suffix(".sqlite"))) as connection, connection:
        connection.execute("UPDATE answers SET received = '2020-01-01T00:00:00.000+00:00'")
    token = client.http_client.app.state.researcher_path.partition("#")[2]
    http_client = ParticipantClient(config_path).http_client  # the token survives a restart
    for wrong_token in ("", SECRET_KEY, token[:-1], "é"):
        assert http_client.post("/api/progress", json={"token": wrong_token}).status_code == 403
    rows = http_client.post("/api/progress", json={"token": token}).json()["participants"]
    statuses = {row["participant"]: row["status"] for row in rows}
    assert statuses == {"ann": "active", "bob": "finished", "cy": "declined", "di": "stalled"}
