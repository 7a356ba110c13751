import numpy as np
import pandas as pd

from experiments.cli.output import print_table


def test_print_table_aligns_and_formats_columns(capsys):
    table = pd.DataFrame({"games": [5, 100], "elo": [np.nan, 12.34], "score": [0.5, 1.0]}, index=["a", "bb"])
    print_table(table, ".1f", {"score": ".0%"})
    assert capsys.readouterr().out.splitlines() == [
        "    games   elo  score",
        "a       5          50%",
        "bb    100  12.3   100%",
    ]


def test_print_table_does_not_parse_or_wrap_text(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("TERM", "dumb")
    text = "[/bold] :smile: " + "word " * 60 + "[red]"
    print_table(pd.DataFrame({text: [text]}, index=[text]))
    assert capsys.readouterr().out.count(text) == 3


def test_print_table_elides_rows_beyond_max_rows(capsys):
    print_table(pd.DataFrame({"rank": range(5)}), show_index=False, max_rows=2)
    assert capsys.readouterr().out.split() == ["rank", "0", "...", "4"]


def test_print_table_writes_markdown(capsys):
    print_table(pd.DataFrame({"model": ["main"]}), show_index=False, as_markdown=True)
    assert capsys.readouterr().out.splitlines() == ["| model |", "|-------|", "| main  |"]
