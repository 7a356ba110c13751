"""Rebuilding a table that a user has edited."""

import pandas as pd
import pytest

from fitting.storage.exported_table import ExportedTable

FRAME = pd.DataFrame({"id": ["007", "=b", "c"], "value": [1 / 3, 2.0, None], "flag": [True, False, True]})
ORIGINAL_TEXT = "id,value,flag\n007,0.3333333333333333,True\n'=b,2.0,False\nc,,True\n"


def rebuild_table(directory, edited_text, frame=FRAME):
    """Return the text of the table after an edit and a rerun, and that of each backup."""
    path = directory / "table.csv"
    ExportedTable(path, ["id"]).update(frame)
    path.write_text(edited_text)
    for _ in range(2):
        ExportedTable(path, ["id"]).update(frame)
    return path.read_text(), [backup_path.read_text() for backup_path in directory.glob("table.backup-*.csv")]


def test_added_columns_survive_sorting_and_saving_by_spreadsheet(tmp_path):
    edited_text = "\ufeffid;Age;value;flag;note\nc;-3;NA;TRUE;a, b\n'=b;;2;FALSE;\n7;020;0,333333333;TRUE;\n"
    text, backups = rebuild_table(tmp_path, edited_text)
    assert text == 'id,value,flag,Age,note\n007,0.3333333333333333,True,020,\n\'=b,2.0,False,,\nc,,True,-3,"a, b"\n'
    assert not backups


@pytest.mark.parametrize(
    "edited_text",
    [
        pytest.param(ORIGINAL_TEXT.replace("2.0", "2.001"), id="changed value"),
        pytest.param(ORIGINAL_TEXT.replace("c,,True\n", ""), id="deleted row"),
        pytest.param(ORIGINAL_TEXT + "mean,1,\n", id="added row"),
        pytest.param(ORIGINAL_TEXT + "c,,True\n", id="duplicate row"),
        pytest.param(ORIGINAL_TEXT.replace("False", "False,note"), id="cell without header"),
        pytest.param("id\n007\n'=b\nc\n", id="deleted columns"),
        pytest.param("title\n" + ORIGINAL_TEXT, id="title"),
        pytest.param("notes", id="other content"),
    ],
)
def test_other_edit_is_backed_up_once_with_warning(tmp_path, capsys, edited_text):
    assert rebuild_table(tmp_path, edited_text) == (ORIGINAL_TEXT, [edited_text])
    assert capsys.readouterr().err.count("is copied to table.backup-") == 1


def test_ambiguous_keys_are_not_matched(tmp_path):
    edited_text = "id,age\n7,20\n7,30\n"
    assert rebuild_table(tmp_path, edited_text, pd.DataFrame({"id": ["007", "7"]})) == ("id\n007\n7\n", [edited_text])


def test_table_that_lags_records_is_not_backed_up(tmp_path):
    ExportedTable(tmp_path / "table.csv", ["id"]).update(FRAME[:1])
    ExportedTable(tmp_path / "table.csv", ["id"]).update(FRAME)
    assert not list(tmp_path.glob("*.backup-*"))
