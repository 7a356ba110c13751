"""Access to the files in `agents/data`: fitted players, the ladder, ratings, network weights and the opening book."""

import csv
import functools
from pathlib import Path

DATA_DIRECTORY = Path(__file__).parents[1] / "data"


@functools.cache
def read_packaged_csv(file_name: str) -> dict[str, dict[str, str]]:
    """Return the rows of the packaged CSV file `file_name`, keyed by the value in their first column."""
    lines = (DATA_DIRECTORY / file_name).read_text("utf-8").splitlines()
    rows_by_key = {}
    for row in csv.DictReader(lines):
        first_cell = next(iter(row.values()))
        rows_by_key[first_cell] = row
    return rows_by_key
