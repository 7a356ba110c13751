"""Game tables, which have one row per game: the two players, the winner and the moves."""

import contextlib
import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fitting.data.dataset import Dataset
from fitting.data.formats.detect import GAME_COLUMNS, FileFormat, detect_format
from fitting.data.formats.game_results import MAPPABLE_GAME_COLUMNS, RESULT_COLUMNS, parse_game_table
from fitting.data.formats.pgn import parse_pgn
from fitting.data.formats.unsupported import UnknownLayoutError
from fitting.data.games import reconstruct_games
from fitting.data.public import PUBLIC_PREFIX
from fitting.data.reader import log_skipped, read_dataset
from fitting.storage.column_mapping import ColumnMapping, normalise_mapping
from fitting.storage.tables import InvalidRowsError, Source, Table
from fitting.storage.text_file import TextFile
from fourinarow_env import Board, Games, InputError
from fourinarow_env.policies.games import NO_MOVE, run_games
from fourinarow_env.rules import BLACK, DRAWN, SQUARE_COUNT, WHITE
from fourinarow_env.runtime.array_types import Ints
from fourinarow_env.runtime.log import logger

WINNER_LABELS = ("black", "white", "draw")  # indexed by game status

_SQUARE_NAMES = [str(square) for square in range(SQUARE_COUNT)]
_SQUARES_BY_NAME = {name: square for square, name in enumerate(_SQUARE_NAMES)}
_INVALID_SQUARE = SQUARE_COUNT


class PlayedGame(NamedTuple):
    """A game that is recorded from its start, finished or not.

    Attributes:
        black: The first mover's name, or "" if unknown.
        white: The second mover's name, or "" if unknown.
        moves: The squares in playing order.
    """

    black: str
    white: str
    moves: list[int]


def make_games_frame(black: Sequence[str], white: Sequence[str], games: Games, opening: Ints | int = 0) -> pd.DataFrame:
    """Build a game table.

    Args:
        black: The first mover's name in each game.
        white: The second mover's name in each game.
        games: G finished games.
        opening: The number of initial moves that were sampled at random instead of chosen: one count, or `[G]`.

    Returns:
        A table with `GAME_COLUMNS`.
    """
    # Iterating over bytes is faster than over an array. As an unsigned byte, NO_MOVE is 255.
    moves = [
        " ".join([_SQUARE_NAMES[square] for square in squares.tobytes() if square < SQUARE_COUNT])
        for squares in games.moves
    ]
    winners = np.array(WINNER_LABELS)[games.winners]
    return pd.DataFrame(dict(zip(GAME_COLUMNS, (black, white, winners, opening, moves), strict=True)))


def make_finished_games_frame(dataset: Dataset) -> pd.DataFrame:
    """Return a table of the games in `dataset` with a result and two named players, or raise `InputError` if none."""
    games, players, _ = reconstruct_games(dataset)
    is_complete = (games.winners <= DRAWN) & (players != "").all(axis=1)
    if dataset.judgements is not None or not is_complete.any():
        raise InputError("these moves contain no finished game in which both players have a name")
    complete_games = Games(games.moves[is_complete], games.winners[is_complete])
    return make_games_frame(players[is_complete, BLACK].tolist(), players[is_complete, WHITE].tolist(), complete_games)


def read_games(source: Source, *, skip_invalid: bool = False, columns: ColumnMapping | None = None) -> pd.DataFrame:
    """Read the results of games.

    Args:
        source: A `.pgn` file, a game table as a file or a DataFrame, or a path to moves in any layout.
        skip_invalid: Whether to skip invalid rows, with a warning for each, instead of raising an error.
        columns: For each of our column names, the file's name for it or its position from 1.

    Returns:
        One row per finished game, with the columns `black`, `white` and `winner`.

    Raises:
        InputError: The source is unreadable, has an invalid row, or has no finished game.
    """
    content = source if isinstance(source, pd.DataFrame) else TextFile(Path(source))
    if isinstance(content, TextFile) and detect_format(content, [FileFormat.PGN]) is FileFormat.PGN:
        table = parse_pgn(content)
    elif isinstance(content, TextFile) and not is_game_table(content, columns):
        return _read_results_from_moves(content.path, skip_invalid=skip_invalid, columns=columns)
    else:
        table = parse_game_table(content, normalise_mapping(columns, MAPPABLE_GAME_COLUMNS))
    return _validate_game_table(table, skip_invalid=skip_invalid)


def read_played_games(source: str | os.PathLike[str]) -> list[PlayedGame]:
    """Read the move sequences of games, finished or not.

    Args:
        source: A game table, or moves in any layout.

    Returns:
        Every game that is recorded from its start.

    Raises:
        InputError: The source is unreadable, has an invalid row, or has no such game.
    """
    file = TextFile(Path(source))
    games = _parse_played_games(file) if is_game_table(file) else _reconstruct_played_games(source)
    games = [game for game in games if game.moves]
    if not games:
        raise InputError(f"{source} has no game whose moves are known from its start")
    return games


def is_game_table(file: TextFile, columns: ColumnMapping | None = None) -> bool:
    """Return whether `file`, with the mapping `columns`, has a game per row instead of being a source of moves."""
    if file.path.is_dir() or (str(file.path).startswith(PUBLIC_PREFIX) and not file.path.exists()):
        return False
    if file.suffix == ".mat":
        return False
    return "winner" in (columns or {}) or detect_format(file, [FileFormat.GAME_TABLE]) is FileFormat.GAME_TABLE


def _validate_game_table(table: Table, *, skip_invalid: bool) -> pd.DataFrame:
    """Return the `RESULT_COLUMNS` of the valid rows, with one spelling of names that look the same."""
    games = pd.DataFrame(
        {name: [unicodedata.normalize("NFC", cell) for cell in table.get_text(name)] for name in RESULT_COLUMNS}
    )
    has_blank_name = (games.black == "") | (games.white == "")
    table.reject_rows(has_blank_name.to_numpy(), lambda _: "a player has no name")
    winners = pd.Index(WINNER_LABELS).get_indexer(pd.Index(games.winner))
    table.reject_rows(winners < 0, lambda row: f"winner is {games.winner[row]!r}, not black, white or draw")
    if table.has_values("moves"):
        _validate_move_sequences(table, winners)
    is_valid, skipped = table.resolve_errors(skip_invalid=skip_invalid)
    log_skipped(skipped)
    return games[is_valid].reset_index(drop=True)


def _parse_played_games(file: TextFile) -> list[PlayedGame]:
    table = parse_game_table(file, {})
    with _suggest_conversion():
        games = _validate_game_table(table, skip_invalid=False)
    rows = zip(games.black, games.white, table.get_text("moves"), strict=True)
    return [PlayedGame(black, white, list(map(int, moves.split()))) for black, white, moves in rows]


def _reconstruct_played_games(source: str | os.PathLike[str]) -> list[PlayedGame]:
    with _suggest_conversion():
        dataset = read_dataset(source)
    games, players, _ = reconstruct_games(dataset)
    if not dataset.trials.is_oriented:
        logger.warning(
            f"{source}: boards may be displayed rotated by 180 degrees. "
            "To set the orientation, run fourinarow convert --bit-order"
        )
    return [
        PlayedGame(black, white, squares[squares != NO_MOVE].tolist())
        for (black, white), squares in zip(players, games.moves, strict=True)
    ]


def _read_results_from_moves(path: Path, *, skip_invalid: bool, columns: ColumnMapping | None) -> pd.DataFrame:
    try:
        dataset = read_dataset(path, skip_invalid=skip_invalid, columns=columns)
    except UnknownLayoutError as error:
        raise InputError(f"{error}\nA table of games has the columns black, white and winner") from None
    log_skipped(dataset.skipped)
    games = make_finished_games_frame(dataset)
    game_count = len(reconstruct_games(dataset).players)
    logger.info(f"{path}: {len(games):,} of {game_count:,} games have a result and two named players")
    return games[list(RESULT_COLUMNS)]


@contextlib.contextmanager
def _suggest_conversion() -> Iterator[None]:
    """Adapt the advice about invalid rows for a command that has no --skip-invalid option."""
    try:
        yield
    except InvalidRowsError as error:
        raise InputError(f"{error.details}\nTo keep the valid rows: fourinarow convert FILE --skip-invalid") from None


def _validate_move_sequences(table: Table, winners: Ints) -> None:
    """Reject rows whose moves are illegal or contradict `winners`. A game may stop early, as on a timeout."""
    sequences = table.get_text("moves")
    recorded_moves = np.full((len(sequences), SQUARE_COUNT), NO_MOVE, np.int8)
    move_counts = np.zeros(len(sequences), np.int64)
    for row, sequence in enumerate(sequences):
        squares = [_SQUARES_BY_NAME.get(token, _INVALID_SQUARE) for token in sequence.split()]
        recorded_moves[row, : len(squares)] = squares[:SQUARE_COUNT]
        move_counts[row] = len(squares)
    unused_keys = np.zeros(len(sequences), np.uint64)
    games = run_games(lambda game_indices, ply, *_: recorded_moves[game_indices, ply], unused_keys)
    has_illegal_move = (games.moves != NO_MOVE).sum(axis=1) < move_counts
    has_incorrect_winner = (games.winners <= DRAWN) & (games.winners != winners)

    def format_error(row: int) -> str:
        try:
            Board.from_moves(_SQUARES_BY_NAME[token] for token in sequences[row].split())
        except InputError as error:
            return f"moves: {error}"
        except KeyError:
            return f"moves must be squares from 0 to {SQUARE_COUNT - 1} separated by spaces, not {sequences[row]!r}"
        return f"the winner by these moves is not {WINNER_LABELS[winners[row]]}"

    table.reject_rows(has_illegal_move | has_incorrect_winner, format_error)
