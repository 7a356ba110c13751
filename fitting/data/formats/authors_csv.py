"""The CSV files on the authors' web site. They have no header, and encode conditions in the player ids."""

import numpy as np
import pandas as pd

from fitting.data.formats.raw_table import COMPUTER, TIMEOUT, RawTable
from fitting.storage.tables import Table
from fourinarow_env.runtime.array_types import Bools, Ints

_COMMON_COLUMNS = ("participant", "colour", "black", "white")
AUTHORS_COLUMNS = {  # by column count
    6: (*_COMMON_COLUMNS, "move", "response_time"),
    7: (*_COMMON_COLUMNS, "rating", "response_time", "value"),
    10: (*_COMMON_COLUMNS, "choice", "response_time", "option_1", "option_2", "value_1", "value_2"),
}

_FIRST_COMPUTER_ID = 1000
_INVALID_ID = -1
_MAX_ID_LENGTH = 9
_IDS_PER_BLOCK = 30  # computers per time limit, and participants per session
_TIME_LIMITS_BY_BLOCK = {1: "limit_5s", 2: "limit_10s", 3: "limit_20s"}
_TIMEOUT_COLOURS = ("2", "-1")


def parse_authors_table(file_stem: str, table: Table) -> RawTable:
    """Decode the computer players, timeouts and conditions of one of the authors' files.

    Args:
        file_stem: The file's name without suffixes, which identifies the learning experiment.
        table: Its cells, named by `AUTHORS_COLUMNS`. Columns are added and replaced in place.

    Returns:
        Games, choices or evaluations.
    """
    if "move" not in table.columns:
        layout = "the authors' choices" if "choice" in table.columns else "the authors' evaluations"
        return RawTable(layout, table, time_unit="ms")
    player_ids = np.array([_parse_player_id(cell) for cell in table.get_cells("participant")])
    is_computer = player_ids >= _FIRST_COMPUTER_ID
    is_timeout = np.isin(np.array(table.get_cells("colour"), object), _TIMEOUT_COLOURS)
    table.columns["kind"] = np.select([is_timeout, is_computer], [TIMEOUT, COMPUTER], "").tolist()
    game_ids = pd.Series(np.cumsum(_find_empty_boards(table) & ~is_timeout))
    follows_timeout = pd.Series(is_timeout).groupby(game_ids).cummax().to_numpy() & ~is_timeout
    table.reject_rows(follows_timeout, lambda _: "the game continues after a timeout")

    notes = []
    if is_computer.any():
        notes.append(f"players with ids from {_FIRST_COMPUTER_ID} are computers")
    id_blocks = (player_ids - _FIRST_COMPUTER_ID) // _IDS_PER_BLOCK
    if _has_time_limits(id_blocks[is_computer]):
        _assign_time_limits(table, game_ids, id_blocks, is_computer)
        notes.append("the time limits 5, 10 and 20 s are decoded from the computers' ids")
    elif file_stem.lower() == "games-learn":
        _assign_sessions(table, game_ids, player_ids, is_computer)
        notes.append(f"the filename implies that an id is the participant plus {_IDS_PER_BLOCK} per earlier session")
    return RawTable("the authors' games", table, time_unit="ms", notes=tuple(notes), has_file_local_ids=True)


def _parse_player_id(cell: str) -> int:
    return int(cell) if cell.isdecimal() and len(cell) <= _MAX_ID_LENGTH else _INVALID_ID


def _find_empty_boards(table: Table) -> Bools:
    boards = zip(table.get_cells("black"), table.get_cells("white"), strict=True)
    return np.array([not (black + white).strip("0") for black, white in boards])


def _has_time_limits(computer_blocks: Ints) -> bool:
    """Return whether the id blocks of the computers are those of the time-pressure experiment."""
    time_limit_count = len(_TIME_LIMITS_BY_BLOCK.keys() & set(computer_blocks))
    return time_limit_count > 1 and bool(computer_blocks.min() > 0)


def _assign_time_limits(table: Table, game_ids: pd.Series[int], id_blocks: Ints, is_computer: Bools) -> None:
    """Set each game's condition from the id block of its computer player."""
    computer_blocks = pd.Series(np.where(is_computer, id_blocks, np.nan))
    time_limits = computer_blocks.groupby(game_ids).transform("first").map(_TIME_LIMITS_BY_BLOCK)
    table.reject_rows(time_limits.isna().to_numpy(), lambda _: "no computer's id encodes this game's time limit")
    table.columns["condition"] = time_limits.fillna("").tolist()


def _assign_sessions(table: Table, game_ids: pd.Series[int], player_ids: Ints, is_computer: Bools) -> None:
    """Split each human id into a session, which becomes the game's condition, and a participant."""
    session_indices, participant_ids = np.divmod(player_ids, _IDS_PER_BLOCK)
    human_sessions = pd.Series(np.where(is_computer, np.nan, session_indices + 1))
    game_sessions = human_sessions.groupby(game_ids).transform("first").fillna(0)
    table.columns["condition"] = [f"session_{session:.0f}" for session in game_sessions]
    is_unchanged = is_computer | (player_ids == _INVALID_ID)
    participants = np.where(is_unchanged, table.get_cells("participant"), participant_ids.astype(str))
    table.columns["participant"] = participants.tolist()
