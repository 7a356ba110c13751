"""Seeded fuzzing: a file with one damaged line gives every intact row, or an error that names that line."""

import random
import re
from pathlib import Path

import pytest

import fitting
from fitting.models import read_priors
from fitting.results import read_fit_collection
from fourinarow_env import InputError
from tests.fitting.results.test_lab_fits import CASES, OSF_TABLE, RESULT_PATH
from tests.fitting.results.test_parameter_files import SHORT_ROW

MUTATION_COUNT = 12
FRAGMENTS = ["", "", '"', "x", "-", ".", ",", ";", " ", "\t", "e9", "e999", "nan", "inf", "\0", "é", "0", "99999"]
TABLES = {  # the text, and the number of header lines
    "short": (3 * ("\t".join(map(str, SHORT_ROW)) + "\n"), 0),
    "long": ((CASES / "params58_five_decimals/params.txt").read_text(), 0),
    "numbered": ((CASES / "fits_table_numbered/fits.csv").read_text(), 1),
    "osf": (OSF_TABLE, 1),
}
PRIOR_TABLE = "model,parameter,low,high\nmain,drop_rate,0.1,0.3\nmain,w_three,1,4\nmain,w_four,5,20\n"


def generate_damaged_lines(path, text, header_count):
    """Write each mutation of `text` to `path`, and yield the number of the line that it changes."""
    rng = random.Random(0)
    for _ in range(MUTATION_COUNT):
        lines = text.splitlines()
        index = rng.randrange(header_count, len(lines))
        start = rng.randrange(1, len(lines[index]))
        end = start + rng.choice([0, 1, 1, 3, 20, 1000])
        lines[index] = lines[index][:start] + rng.choice(FRAGMENTS) + lines[index][end:]
        path.write_text("\n".join(lines), encoding="utf-8")
        yield index + 1


def read_fits_by_location(path: Path, *, skip_invalid: bool):
    model = None if path.stem == "osf" else fitting.MAIN
    rows, skipped, _ = read_fit_collection(path, model, skip_invalid=skip_invalid)
    return {row.location: (row.fold, row.values) for row in rows}, skipped


@pytest.mark.parametrize("skip_invalid", [False, True])
@pytest.mark.parametrize("layout", TABLES)
def test_damaged_table_keeps_intact_rows_or_names_line(tmp_path, capsys, layout, skip_invalid):
    path = tmp_path / f"{layout}.txt"
    text, header_count = TABLES[layout]
    path.write_text(text)
    expected_fits, _ = read_fits_by_location(path, skip_invalid=False)
    for line in generate_damaged_lines(path, text, header_count):
        damaged_location = f"{path}, line {line}"
        try:
            fits, messages = read_fits_by_location(path, skip_invalid=skip_invalid)
        except InputError as error:
            assert re.search(rf"line {line}\b", str(error))  # noqa: PT017
            continue
        assert damaged_location in fits or f"{damaged_location}:" in "".join([*messages, capsys.readouterr().err])
        for location in expected_fits.keys() - {damaged_location}:
            fold, values = expected_fits[location]
            assert fits[location][0] == fold
            assert fits[location][1].items() >= values.items()


def test_damaged_json_is_read_or_error_names_line_or_record(tmp_path):
    path = tmp_path / "fit.json"
    for _ in generate_damaged_lines(path, RESULT_PATH.read_text().replace(", ", ",\n"), 0):
        try:
            assert len(read_fit_collection(path).rows) == 1
        except InputError as error:
            # A missing bracket is detected on a later line.
            assert re.search(r"fit\.json.*(record 1:|line \d+)", str(error))  # noqa: PT017


def test_damaged_prior_keeps_every_row_or_names_line(tmp_path):
    path = tmp_path / "prior.csv"
    for line in generate_damaged_lines(path, PRIOR_TABLE, 1):
        try:
            assert list(read_priors(path, fitting.MAIN).get_ranges(None)) == ["drop_rate", "w_three", "w_four"]
        except InputError as error:
            assert f"prior.csv, line {line}:" in str(error)  # noqa: PT017
