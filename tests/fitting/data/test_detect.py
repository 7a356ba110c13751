import pytest

from fitting.data import FileFormat, detect_format
from fitting.storage.text_file import TextFile
from tests.fitting.data.sample_files import LAYOUTS, write_file

ALL_FORMATS = [file_format for file_format in FileFormat if file_format is not FileFormat.OTHER]
EXAMPLES_BY_FORMAT = {  # a filename and its text
    FileFormat.JSON_LOG: LAYOUTS["web log"],
    FileFormat.PSITURK_LOG: LAYOUTS["psiturk"],
    FileFormat.PUZZLES: ("puzzles.txt", "black = [0]\n"),
    FileFormat.PGN: ("games.PGN", '[White "a"]\n'),
    FileFormat.GAME_TABLE: ("games.csv", "black;white;winner\na;b;draw\n"),
    FileFormat.PARAMETER_FILE: ("params.txt", "1 2 3 4 5 6 7 8 9 10\n"),
    FileFormat.FITS_TABLE: ("fits.csv", "participant,lapse_rate\na,0.1\n"),
    FileFormat.OTHER: LAYOUTS["bitmasks with a header"],
}


@pytest.mark.parametrize("expected_format", FileFormat)
def test_detect_format_identifies_file(tmp_path, expected_format):
    assert expected_format in EXAMPLES_BY_FORMAT, "add an example of the format"
    filename, text = EXAMPLES_BY_FORMAT[expected_format]
    assert detect_format(TextFile(write_file(tmp_path / filename, text)), ALL_FORMATS) is expected_format


def test_detect_format_prefers_earlier_candidate(tmp_path):
    file = TextFile(write_file(tmp_path / "table.csv", "winner,lapse_rate\nblack,0.1\n"))
    assert detect_format(file, [FileFormat.GAME_TABLE, FileFormat.FITS_TABLE]) is FileFormat.GAME_TABLE
    file.path.unlink()  # the content is cached
    assert detect_format(file, [FileFormat.FITS_TABLE, FileFormat.GAME_TABLE]) is FileFormat.FITS_TABLE
