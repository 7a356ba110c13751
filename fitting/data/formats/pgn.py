"""Game results in Portable Game Notation.

White moves first in chess, so rating programs and the authors' files use the `White` tag for the first mover. This
module does the same, although that player has the black stones.
"""

import bisect
import itertools
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from fitting.storage.cells import Cells
from fitting.storage.tables import Table
from fitting.storage.text_file import TextFile
from fourinarow_env import InputError
from fourinarow_env.runtime.log import logger

_RESULTS_BY_WINNER = {"black": "1-0", "white": "0-1", "draw": "1/2-1/2"}
_WINNERS_BY_RESULT = {"½-½": "draw", **{result: winner for winner, result in _RESULTS_BY_WINNER.items()}}
_UNFINISHED_RESULT = "*"
_UNCLOSED_ERROR = 'a tag must read [Name "value"], and a comment must end with }'
# Some programs do not escape a backslash, so a value may end in one.
# A comment cannot contain another, so that an unclosed one does not absorb the games up to the next.
_TOKEN = re.compile(
    r"""\[\s*(?P<tag>\w+)\s*"(?P<value>(?:[^"\\\r\n]|\\.)*\\?)"\s*\]
      | \{[^{}]*\} | ;[^\r\n]* | ^%[^\r\n]*
      | (?P<unclosed>\{?\[[^\r\n]*|\{)
      | (?P<movetext>[^\s\[{;][^\r\n\[{;]*)""",
    re.VERBOSE | re.MULTILINE,
)


class _TagSection(NamedTuple):
    """The `tags` of one game by lower-case name, its first `line`, and the lines of its syntax errors."""

    line: int
    tags: dict[str, str]
    error_lines: list[int]


def parse_pgn(file: TextFile) -> Table:
    """Parse the results in a PGN file. Unfinished games are skipped with a warning.

    Args:
        file: The file.

    Returns:
        A table that collects errors, with a row per game and the columns `black`, `white` and `winner`.

    Raises:
        InputError: The file has no finished game.
    """
    all_sections = _parse_tag_sections(file)
    sections = [
        section for section in all_sections if section.error_lines or section.tags.get("result") != _UNFINISHED_RESULT
    ]
    if not sections:
        raise InputError(f"{file.path} has no finished game")
    if len(sections) < len(all_sections):
        logger.warning(f"{file.path}: omitted {len(all_sections) - len(sections)} unfinished games")
    columns: dict[str, Cells] = {
        "black": [section.tags.get("white", "") for section in sections],
        "white": [section.tags.get("black", "") for section in sections],
        "winner": [_WINNERS_BY_RESULT.get(section.tags.get("result", ""), "") for section in sections],
    }
    lines = np.array([min(section.error_lines, default=section.line) for section in sections])
    table = Table(f"{file.path}, line", lines, columns, collects_errors=True, has_escaped_formulas=False)
    table.reject_rows_with_errors(list(map(_find_error, sections)))
    return table


def _find_error(section: _TagSection) -> str | None:
    if section.error_lines:
        return _UNCLOSED_ERROR
    if any(section.tags.get(tag, "") in ("", "?") for tag in ("white", "black")):
        return "the game that starts here does not name both White and Black"
    result = section.tags.get("result", "")
    if result not in _WINNERS_BY_RESULT:
        return f"the game that starts here has the Result {result!r}, not 1-0, 0-1, 1/2-1/2 or *"
    return None


def format_pgn(games: pd.DataFrame) -> str:
    """Format the game table `games` as PGN. The squares are in a comment, which chess programs ignore."""
    escaped_names = games[["black", "white"]].replace(r'(["\\])', r"\\\1", regex=True)
    results = games.winner.map(_RESULTS_BY_WINNER)
    rows = zip(escaped_names.black, escaped_names.white, results, games.moves, strict=True)
    return "".join(
        f'[Event "4-in-a-row"]\n[Site "?"]\n[Date "????.??.??"]\n[Round "{game_index + 1}"]\n'
        f'[White "{first_mover}"]\n[Black "{second_mover}"]\n[Result "{result}"]\n\n{{{moves}}} {result}\n\n'
        for game_index, (first_mover, second_mover, result, moves) in enumerate(rows)
    )


def _parse_tag_sections(file: TextFile) -> list[_TagSection]:
    """Group the tags in `file` by game. A game starts after movetext, or where a tag is repeated."""
    line_ends = list(itertools.accumulate(map(len, file.lines)))
    sections: list[_TagSection] = []
    is_in_section = False
    for token in _TOKEN.finditer(file.content.text):
        tag, value, unclosed, movetext = token.groups("")
        tag = tag.lower()
        line = bisect.bisect_right(line_ends, token.start()) + 1
        is_tag = bool(tag) or "[" in unclosed
        if (is_tag and (not is_in_section or tag in sections[-1].tags)) or (unclosed and not sections):
            sections.append(_TagSection(line, {}, []))
        if tag:
            sections[-1].tags[tag] = _unescape_value(value).strip()
        if unclosed:
            sections[-1].error_lines.append(line)
        if is_tag or movetext:
            is_in_section = is_tag
    return sections


def _unescape_value(value: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", value) if "\\" in value else value
