"""With any one line damaged, a reader returns every intact row or names that line."""

import json
import random
import re

import pytest

from fitting import read_dataset
from fitting.data import read_games
from fourinarow_env import InputError
from tests.fitting.data.sample_files import LAYOUTS, MOVES, format_bitboard, format_rows, make_events, write_file
from tests.fuzzing import assert_parses_or_rejects, generate_mutations

TRIAL_COUNT = 60
INSERTIONS = ['"', '"', ',"', '""', ",", "\t", " ", "x", "\0", "é", "{", "[", "\\", "9", ""]
NATIVE_ROWS = [("ann", *map(format_bitboard, move.board), move.square, "note") for move in MOVES]
NATIVE_TEXT = "participant,black,white,move,notes\n" + format_rows(NATIVE_ROWS)
MOVE_FILES = {  # name -> (text, number of header lines)
    "native": (NATIVE_TEXT, 1),
    "quoted": (re.sub(r"[^,\n]+", r'"\g<0>"', NATIVE_TEXT), 1),
    "authors": (LAYOUTS["authors"][1], 0),
    "bitmasks": (LAYOUTS["bitmasks"][1], 0),
    "osf": (LAYOUTS["osf"][1], 1),
    "psiturk": (LAYOUTS["psiturk"][1], 0),
}
GAMES = [(f"a{index}", f"b{index}", ("black", "white", "draw")[index % 3]) for index in range(9)]
PGN_RESULTS = {"black": "1-0", "white": "0-1", "draw": "1/2-1/2"}
GAME_FILES = {  # filename -> (text, number of header lines, lines per game)
    "games.csv": ("black,white,winner,note\n" + format_rows((*game, "note") for game in GAMES), 1, 1),
    "games.txt": (format_rows(GAMES, "\t"), 0, 1),
    "games.pgn": (
        "".join(
            f'[White "{first}"]\n[Black "{second}"]\n[Result "{PGN_RESULTS[winner]}"]\n{{13 22}} *\n'
            for first, second, winner in GAMES
        ),
        0,
        4,
    ),
}


def iterate_damaged_texts(text, header_line_count):
    """Yield a one-based line, and `text` with a part of that line replaced."""
    rng = random.Random(0)
    for _ in range(TRIAL_COUNT):
        lines = text.splitlines()
        line_index = rng.randrange(header_line_count, len(lines))
        line = lines[line_index]
        start = rng.choice([0, len(line), rng.randrange(len(line))])
        stop = start + rng.choice([0, 0, 1, 5, 200])
        lines[line_index] = line[:start] + rng.choice(INSERTIONS) + line[stop:]
        yield line_index + 1, "\n".join(lines) + "\n"


def get_moves_by_line(dataset):
    trials = dataset.moves
    return dict(zip(trials.lines.tolist(), zip(trials.boards.tolist(), trials.moves, strict=True), strict=True))


@pytest.mark.usefixtures("_each_cell_storage")
@pytest.mark.parametrize("layout", MOVE_FILES)
def test_intact_moves_are_read_and_lost_line_is_named(tmp_path, layout):
    text, header_line_count = MOVE_FILES[layout]
    path = write_file(tmp_path / "moves.csv", text)
    expected = get_moves_by_line(read_dataset(path))
    for line, damaged_text in iterate_damaged_texts(text, header_line_count):
        dataset = read_dataset(write_file(path, damaged_text), skip_invalid=True)
        actual = get_moves_by_line(dataset)
        damaged_line = damaged_text.splitlines()[line - 1]

        assert {**actual, line: None} == {**expected, line: None}, damaged_line
        if line in expected and line not in actual and damaged_line.strip('", \t'):
            assert re.search(rf"line {line}:|before line {line + 1} ", "\n".join(dataset.skipped + dataset.notes)), (
                damaged_line
            )


@pytest.mark.parametrize("filename", GAME_FILES)
def test_intact_games_are_read_and_lost_game_is_named(tmp_path, capsys, filename):
    text, header_line_count, lines_per_game = GAME_FILES[filename]
    for line, damaged_text in iterate_damaged_texts(text, header_line_count):
        path = write_file(tmp_path / filename, damaged_text)
        game_index = (line - 1 - header_line_count) // lines_per_game
        intact_games = {*GAMES[:game_index], *GAMES[game_index + 1 :]}
        try:
            games = read_games(path)
        except InputError as error:
            named_line = int(re.search(r"line (\d+):", str(error))[1])
            assert abs(named_line - line) < lines_per_game
            games = read_games(path, skip_invalid=True)
        else:
            is_blank = not damaged_text.splitlines()[line - 1].strip('", \t')
            assert len(games) == len(GAMES) or is_blank or f"before line {line + 1} " in capsys.readouterr().err

        assert intact_games <= set(games.itertuples(index=False, name=None)), damaged_text


def test_two_stray_quotation_marks_do_not_absorb_rows_between_them(tmp_path):
    lines = NATIVE_TEXT.splitlines()
    lines[2] = lines[2].replace("note", '"sorry')
    lines[6] = lines[6].replace("note", 'again"')
    dataset = read_dataset(write_file(tmp_path / "moves.csv", "\n".join(lines)), skip_invalid=True)

    assert dataset.moves.lines[:5].tolist() == [2, 4, 5, 6, 7]


def test_quoted_cell_may_contain_line_breaks(tmp_path):
    text = NATIVE_TEXT.replace(",note\n", ',"first, second\n\nthird"\n', 1)

    assert read_dataset(write_file(tmp_path / "moves.csv", text)).moves.lines[:3].tolist() == [2, 5, 6]


@pytest.mark.parametrize("filename", ["moves.csv", "moves.json", "games.pgn"])
def test_readers_survive_fuzzing_within_time_and_memory_limits(tmp_path, filename):
    examples = {
        "moves.csv": [text[:1500] for text, _ in MOVE_FILES.values()] + ["black = [1]\nwhite = []\nsolutions = [2]\n"],
        "moves.json": [LAYOUTS["jspsych"][1], json.dumps(make_events()[:4])],
        "games.pgn": [GAME_FILES["games.pgn"][0]],
    }
    fragments = [*INSERTIONS, "\n", "\r", "-", "e999", *(fragment * 5000 for fragment in '"9,[{ \\'), 'x"y,"z\n' * 300]
    path = tmp_path / filename
    read_games(write_file(tmp_path / "valid.csv", LAYOUTS["authors"][1]))  # loads the kernels

    assert_parses_or_rejects(
        lambda text: read_games(write_file(path, text)), generate_mutations(examples[filename], fragments, 40)
    )
