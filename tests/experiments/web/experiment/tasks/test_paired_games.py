import types
from concurrent.futures import ThreadPoolExecutor

import pytest

from experiments import web
from fitting.data import read_games, read_played_games
from tests.experiments.web.experiment.client import ParticipantClient

CONFIG = """
currency = "$"
[[block]]
task = "paired_games"
games = 2
time_limits = [5]
bonus = 1
pairing_timeout = 20
partner_timeout = 10
"""
BLACK_WIN = [0, 9, 1, 10, 2, 11, 3]


@pytest.fixture
def clock(monkeypatch):
    """The wait tracker's clock, which a test advances through `seconds`."""
    clock = types.SimpleNamespace(seconds=0, monotonic=lambda: clock.seconds)
    monkeypatch.setattr("experiments.web.experiment.wait_tracker.time", clock)
    return clock


@pytest.fixture
def pair(config_path, clock):
    """The clients of Black and White, at the start of their first game."""
    first_client = ParticipantClient(config_path, CONFIG)
    clients = [first_client, first_client.join_as("bob")]
    for client in clients:
        client.submit_answer()
    for client in clients * 2:
        client.post("poll")
    for client in clients:
        assert client.post("poll").json()["phase"] == "matched"
        client.submit_answer()
    first_client.post("poll")
    return sorted(clients, key=lambda client: client.view["colour"])


def poll_for(client, clock, seconds):
    """Poll once a second, and return the phase after `seconds`."""
    client.post("poll")
    for _ in range(seconds):
        clock.seconds += 1
        client.post("poll")
    return client.view["phase"]


def play_moves(black, white, moves):
    for ply, square in enumerate(moves):
        client = (black, white)[ply % 2]
        client.post("poll")
        client.submit_answer(square).raise_for_status()


def get_endings(config_path):
    return web.export(config_path).blocks.set_index("participant").ending.to_dict()


def test_games_alternate_colours_and_are_exported_once(config_path, pair):
    black, white = pair
    assert white.submit_answer(5).status_code == 400
    play_moves(black, white, BLACK_WIN)
    assert [client.post("poll").json()["reward"] for client in pair] == [1, -1]
    assert black.submit_answer().json()["phase"] == "waiting"
    white.submit_answer()
    play_moves(white, black, [13, 22, None])  # the third move is a timeout
    for client in pair:
        client.post("poll")
        client.submit_answer()
    assert [client.view["bonus"] for client in pair] == ["$2.00", None]
    assert not any(white.participant_id in text for text in black.response_texts)

    tables = web.export(config_path)
    tables.save(config_path.parent)
    ids = [black.participant_id, white.participant_id]
    assert read_games(config_path.with_name("games.csv")).to_numpy().tolist() == [
        [*ids, "black"],
        [*ids[::-1], "white"],
    ]
    assert tables.games.timeout.tolist() == [False, True]
    assert read_played_games(config_path.with_name("paired_moves.csv")) == [(*ids, BLACK_WIN), (*ids[::-1], [13, 22])]
    assert tables.paired_moves.groupby("participant").outcome.agg(set)[ids].tolist() == [{"win"}, {"loss"}]
    assert tables.paired_moves.game.unique().tolist() == tables.games.game.tolist()


def test_partner_who_stops_responding_ends_the_block_for_both(config_path, pair, clock):
    black, white = pair
    assert poll_for(white, clock, 9) == "waiting"
    assert poll_for(white, clock, 1) == "cancelled"
    assert black.submit_answer(13).json()["ending"] == "left"
    assert [client.submit_answer().json()["phase"] for client in pair] == ["done", "done"]
    assert get_endings(config_path) == {black.participant_id: "left", white.participant_id: "partner_left"}
    tables = web.export(config_path)
    assert tables.games.empty
    assert tables.paired_moves.empty


def test_game_counts_if_its_loser_leaves_before_seeing_the_result(config_path, pair, clock):
    black, white = pair
    play_moves(black, white, BLACK_WIN)
    black.submit_answer()
    assert poll_for(black, clock, 10) == "cancelled"
    assert web.export(config_path).games.winner.tolist() == ["black"]
    assert white.post("poll").json()["reward"] == -1
    assert white.submit_answer().json()["ending"] == "left"


def test_outage_does_not_count_against_the_partner(config_path, pair, clock):
    black, white = pair
    poll_for(white, clock, 8)
    clock.seconds += 60
    assert poll_for(white, clock, 8) == "waiting"
    black.http_client = white.http_client = ParticipantClient(config_path).http_client  # a restart
    assert poll_for(white, clock, 8) == "waiting"
    black.submit_answer(13)
    assert poll_for(white, clock, 0) == "move"


def test_participant_who_stopped_polling_is_not_paired(config_path, clock):
    absent_client = ParticipantClient(config_path, CONFIG)
    client = absent_client.join_as("bob")
    absent_client.submit_answer()
    absent_client.post("poll")
    clock.seconds += 6
    client.submit_answer()
    assert poll_for(client, clock, 19) == "pairing"
    assert poll_for(client, clock, 1) == "cancelled"
    assert poll_for(absent_client, clock, 1) == "pairing"
    assert get_endings(config_path) == {"ann": "", "bob": "no_partner"}


def test_concurrent_participants_are_paired_one_to_one(config_path, clock):
    first_client = ParticipantClient(config_path, CONFIG)

    def wait_for_partner(client):
        client.submit_answer()
        while not client.view.get("playing"):
            if client.post("poll").json()["phase"] == "matched":
                client.submit_answer()
        if client.view["colour"] == 0:
            client.post("poll")
            client.submit_answer(13)

    with first_client.http_client, ThreadPoolExecutor(8) as executor:
        list(executor.map(wait_for_partner, [first_client.join_as(f"p{index}") for index in range(8)]))
    moves = web.export(config_path).paired_moves
    assert sorted([*moves.participant, *moves.opponent]) == [f"p{index}" for index in range(8)]
