import pytest

from agents import Random
from experiments.game_log import append_game
from fitting.data import read_games
from fourinarow_env import InputError, play_games
from tests.write_faults import fill_disk

GAME = play_games(Random(), Random(), 1)


def test_game_is_appended_to_file_without_final_newline(tmp_path):
    path = tmp_path / "games.csv"
    append_game(path, GAME, black_name="ann", white_name="random")
    path.write_text(path.read_text().rstrip())
    append_game(path, GAME, black_name="random", white_name="ann")

    assert read_games(path).black.tolist() == ["ann", "random"]


def test_failed_write_leaves_file_unchanged(tmp_path, monkeypatch):
    path = tmp_path / "games.csv"
    append_game(path, GAME, black_name="ann", white_name="random")
    content = path.read_bytes()
    fill_disk(monkeypatch, successful_write_count=0)

    with pytest.raises(InputError, match="No space left"):
        append_game(path, GAME, black_name="random", white_name="ann")
    assert path.read_bytes() == content
