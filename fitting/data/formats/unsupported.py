"""Errors for files that are in no supported layout, which name the format where it is recognisable."""

from fitting.storage.column_mapping import COLUMNS_OPTION
from fitting.storage.text_file import TextFile
from fourinarow_env import InputError

_DATA_FRAME_ADVICE = (
    "Load it in Python, and pass fitting.read_trials a DataFrame with the columns participant, black, white and move, "
    "where move is 9 * row + column from 0. The manual's page on files has an example"
)


class UnknownLayoutError(InputError):
    """A file is in none of the supported layouts."""


def reject_unsupported_format(file: TextFile) -> None:
    """Raise `UnknownLayoutError` if `file` is in a format that labs use and that has no parser here."""
    if description := _describe_format(file):
        raise UnknownLayoutError(f"{file.path} is {description}, which is not a supported layout. {_DATA_FRAME_ADVICE}")


def make_unknown_layout_error(file: TextFile) -> UnknownLayoutError:
    """Return the error for a `file` that matches no layout."""
    return UnknownLayoutError(
        f"{file.path} is in none of the layouts that are supported. The native layout has a header with participant, "
        f"black, white and move. To map other columns to those, pass {COLUMNS_OPTION}, as in "
        "--columns participant=ID,black=BlackStones,white=WhiteStones,move=Square"
    )


def _describe_format(file: TextFile) -> str | None:
    if file.suffix == ".mat" and file.path.is_file():
        return "a MATLAB file"
    first_lines = [line.strip() for line in file.leading_lines[:2]]
    if len(first_lines) == 2 and all(line.startswith("{") and line.endswith("}") for line in first_lines):
        return "JSON Lines, with one event on each line"
    column_names = file.find_header(("board", "action")).column_names
    if column_names >= {"board", "action"} and "black" not in column_names:
        return "a table with the whole board in one column"
    return None
