"""The CSV file to which `play --record` appends games, and which `rate` reads."""

import os
from pathlib import Path

from fitting.data import GAME_COLUMNS, make_games_frame
from fitting.storage import TextFile, format_csv
from fourinarow_env import Games, InputError
from fourinarow_env.runtime.atomic import write_atomically

_HEADER = ",".join(GAME_COLUMNS)


def prepare_game_log(path: Path) -> None:
    """Create the file `path` if it does not exist, or raise `InputError` if games cannot be appended to it."""
    write_atomically(_read_game_log(path), path)


def append_game(path: Path, game: Games, *, black_name: str, white_name: str) -> None:
    """Append one `game` between `black_name` and `white_name`. If the write fails, the file `path` is unchanged."""
    csv_text = format_csv(make_games_frame([black_name], [white_name], game))
    _header, _, row = csv_text.partition("\n")
    write_atomically(_read_game_log(path) + row.encode(), path)


def _read_game_log(path: Path) -> bytes:
    """Return the content of `path`, which ends in a newline, or only the header if the file is missing or empty."""
    if path.suffix.lower() == ".pgn":
        raise InputError(f"{path}: games are recorded as CSV, so choose a filename that ends in .csv")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"cannot add games to {path}: it is read-only")
    text_file = TextFile(path)
    lines = text_file.lines if path.exists() and path.stat().st_size else []
    if not lines:
        return f"{_HEADER}\n".encode()
    content = path.read_bytes()
    if not content.endswith(text_file.content.text.encode()):
        raise InputError(f"cannot add games to {path}: save it as uncompressed CSV in UTF-8")
    if lines[0].strip() != _HEADER:
        raise InputError(f"cannot add games to {path}: its first line is not {_HEADER}")
    return content if content.endswith(b"\n") else content + b"\n"
