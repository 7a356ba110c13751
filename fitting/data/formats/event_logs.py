"""Parsers for the logs of the labs' web tasks: a JSON list of events, those events in psiTurk's table, and jsPsych."""

import difflib
import json
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fitting.data.formats.jspsych import TIMING_NOTE, find_games_by_participant, iterate_game_rows
from fitting.data.formats.path_labels import DataFile
from fitting.data.formats.raw_table import COMPUTER, MoveRow, RawTable, make_raw_table
from fitting.data.formats.unsupported import UnknownLayoutError
from fitting.storage.csv_records import split_records
from fitting.storage.tables import MAX_QUOTED_LENGTH
from fitting.storage.text_file import TextFile
from fourinarow_env import InputError

_MOVE_EVENT_TYPES = ("user move", "opponent move")
_EPOCH_SECONDS_RANGE = (1e9, 1e10)  # the years 2001 to 2286; as milliseconds, these would be in January 1970
_PSITURK_DELIMITERS = ",;\t"
_PSITURK_EVENT_COLUMN_INDEX = 3


class _LoggedEvent(NamedTuple):
    """A decoded JSON value with its one-based line or index, and the participant whose log contains it."""

    line: int
    participant: str
    content: object


def parse_json_log(file: TextFile, data_file: DataFile) -> RawTable:
    """Parse `file` as jsPsych data or as a web task log. If it has no ids, `data_file` names the participant."""
    try:
        content = json.loads(file.content.text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.path} is not valid JSON: {error}") from None
    default_id = data_file.default_id
    id_note = "the participant is the name of the file"
    if games_by_participant := find_games_by_participant(content, default_id):
        rows = (row for item in games_by_participant.items() for row in iterate_game_rows(*item))
        notes = (id_note, TIMING_NOTE) if "free_play" in content else (TIMING_NOTE,)
        return make_raw_table("jsPsych", file.path, rows, row_label="game", notes=notes)
    if not isinstance(content, list):
        raise UnknownLayoutError(f"{file.path} is neither a list of events nor an object with a list called free_play")
    events = (_LoggedEvent(position, default_id, event) for position, event in enumerate(content, 1))
    return make_raw_table("web task log", file.path, _parse_events(events), row_label="event", notes=(id_note,))


def parse_psiturk_log(file: TextFile, _data_file: DataFile) -> RawTable:
    """Parse `file` as a psiTurk table, which has participant ids in column 1 and JSON events in column 4."""
    return make_raw_table("psiTurk", file.path, _parse_events(_iterate_psiturk_events(file)))


def _iterate_psiturk_events(file: TextFile) -> Iterator[_LoggedEvent]:
    # The JSON contains commas, and may be malformed, so only the text before it is evidence of the delimiter.
    first_event_index = next(index for index, line in enumerate(file.lines) if '""' in line)
    text_before_event = file.lines[first_event_index].partition("{")[0]
    delimiter = max(_PSITURK_DELIMITERS, key=text_before_event.count)
    records = split_records(file.lines, delimiter, _PSITURK_EVENT_COLUMN_INDEX + 1)
    for cells, line_index in zip(records.rows, records.line_indices.tolist(), strict=True):
        if line_index < first_event_index and not any("{" in cell or cell.isdecimal() for cell in cells):
            continue  # a title or a header
        if not "".join(cells).strip():
            continue
        try:
            content = json.loads(cells[_PSITURK_EVENT_COLUMN_INDEX])
        except IndexError, ValueError, RecursionError:
            content = None
        yield _LoggedEvent(line_index + 1, cells[0], content)


def _parse_timestamp(value: object) -> float:
    """Return the JSON `value` as milliseconds, or NaN if it is not numeric."""
    if not isinstance(value, str | int | float):
        return math.nan
    try:
        timestamp = float(value)
    except OverflowError, ValueError:
        return math.nan
    earliest, latest = _EPOCH_SECONDS_RANGE
    return 1000 * timestamp if earliest < timestamp < latest else timestamp


def _parse_events(events: Iterable[_LoggedEvent]) -> Iterator[MoveRow]:
    """Yield a row per move in `events`. A response time is measured from the participant's last "your turn"."""
    turn_start_times: dict[str, float] = {}
    practice_flags: dict[str, object] = {}  # of each participant's current game
    for line, participant, content in events:
        if not isinstance(content, dict):
            yield MoveRow(line, error="the event is not a JSON object")
            continue
        event_type = " ".join(str(content.get("event_type")).lower().split())
        timestamp = _parse_timestamp(content.get("event_time"))
        event_info = content.get("event_info")
        if event_type == "start game":
            practice_flags[participant] = event_info.get("is_practice") if isinstance(event_info, dict) else None
        if event_type == "your turn":
            turn_start_times[participant] = timestamp
        if event_type not in _MOVE_EVENT_TYPES:
            if _is_damaged_move(content.get("event_type"), event_info):
                yield MoveRow(
                    line,
                    error=f"event_type is {event_type[:MAX_QUOTED_LENGTH]!r}, not {' or '.join(_MOVE_EVENT_TYPES)}",
                )
            continue
        if not isinstance(event_info, dict):
            yield MoveRow(line, error="the move has no event_info")
            continue
        row = MoveRow(line, black=event_info.get("bp"), white=event_info.get("wp"), move=event_info.get("tile"))
        row = row._replace(practice=practice_flags.get(participant))
        if event_type == "user move":
            response_time = timestamp - turn_start_times.pop(participant, math.nan)
            yield row._replace(
                participant=participant, response_time=response_time, colour=event_info.get("user_color")
            )
        else:
            yield row._replace(participant=COMPUTER, kind=COMPUTER)


def _is_damaged_move(event_type: object, event_info: object) -> bool:
    """Return whether an event has a move's data, and a type that is missing or nearly a move's."""
    if not isinstance(event_info, dict) or "tile" not in event_info:
        return False
    return not event_type or bool(difflib.get_close_matches(str(event_type).lower(), _MOVE_EVENT_TYPES, cutoff=0.8))
