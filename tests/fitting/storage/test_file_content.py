"""The same table in other encodings and containers."""

import gzip

import openpyxl
import pytest

from fitting.storage import file_content, read_table
from fourinarow_env import InputError

TEXT = "name,value\nJosé,1.5\nZoë,68719476735\n"


def assert_table_content(path):
    table = read_table(path, ["name", "value"])
    assert table.get_text("name") == ["José", "Zoë"]
    assert table.parse_numbers("value").tolist() == [1.5, 68719476735]
    return table


def write_workbook(path, *sheets):
    workbook = openpyxl.Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encoding_and_compression_do_not_change_cells(tmp_path, encoding, compress):
    (tmp_path / "table").write_bytes(compress(TEXT.encode(encoding)))

    assert_table_content(tmp_path / "table")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_encoding_is_detected_from_last_line_of_long_file(tmp_path, encoding):
    (tmp_path / "table").write_text("name\n" + ("a" * 99 + "\n") * 5000 + "José\n", encoding)

    assert read_table(tmp_path / "table", ["name"]).get_text("name")[-1] == "José"


def test_workbook_lines_are_its_row_numbers(tmp_path):
    rows = [["A\ntitle"], [], ["name", "value", "note"], ["José", 1.5, "a\nb"], [], ["Zoë", 68719476735.0]]

    assert assert_table_content(write_workbook(tmp_path / "table.xlsx", [["Read me", "May"]], rows)).lines.tolist() == [
        4,
        6,
    ]


def test_workbook_with_several_sheets_is_rejected(tmp_path):
    with pytest.raises(InputError, match="several sheets"):
        read_table(write_workbook(tmp_path / "table.xlsx", [["name"], ["a"]], [["name"], ["b"]]), ["name"])


@pytest.mark.parametrize("filename", ["table.gz", "table.xlsx"])
def test_truncated_container_is_rejected(tmp_path, filename):
    write_workbook(tmp_path / "table.xlsx", [["name"], ["a"]])
    (tmp_path / "table.gz").write_bytes(gzip.compress(TEXT.encode()))
    path = tmp_path / filename
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=filename):
        read_table(path, ["name"])


def test_size_limit_applies_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr(file_content, "MAX_FILE_BYTES", 1000)
    (tmp_path / "table.gz").write_bytes(gzip.compress(b"name\n" * 201))
    with pytest.raises(InputError, match="more than 1,000 bytes"):
        read_table(tmp_path / "table.gz", ["name"])


def test_comma_beside_three_digit_integers_is_not_read_as_decimal(tmp_path):
    (tmp_path / "table").write_text("name\tvalue\na\t980\nb\t1,250\n")
    with pytest.raises(InputError, match="line 3: value is 1,250: save numbers without thousands separators"):
        read_table(tmp_path / "table", ["name", "value"]).parse_numbers("value")
