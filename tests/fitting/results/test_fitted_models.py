"""Reading tables of fits of several models."""

import numpy as np
import pandas as pd
import pytest

import agents
import fitting
from fitting.results.reader import build_players, read_fitted_rows, read_player_fits
from fourinarow_env import InputError, make_seeds
from fourinarow_env.rules import count_legal_moves
from tests.helpers import generate_random_positions


def make_fits_table(**overrides_by_model):
    return pd.DataFrame(
        {"participant": "a", "model": name, **fitting.find_model(name).start(), **overrides}
        for name, overrides in overrides_by_model.items()
    )


def test_each_row_is_read_with_its_model():
    table = make_fits_table(main={}, fixed_branching={"branching": 4}, tile_dropping={"drop_rate": np.nan}, chance={})
    main, fixed_branching, tile_dropping, chance = (row.build_policy() for row in read_fitted_rows(table))
    assert type(main) is agents.Cognitive
    assert fixed_branching.branching == 4
    assert tile_dropping.drop_rate == 0
    assert chance == agents.Random()


def test_row_without_model_must_match_fixed_values_of_requested_model():
    with pytest.raises(InputError, match=r"row 0: with w_three 5\.5, this is not a fit of no_three"):
        read_fitted_rows(make_fits_table(main={}).drop(columns="model"), fitting.find_model("no_three"))


def test_players_come_from_single_model():
    default_players = build_players(read_player_fits(make_fits_table(no_tree={}, main={}, triangle={})))
    assert type(default_players["a"].members[0]) is agents.Cognitive
    triangle_players = build_players(
        read_player_fits(make_fits_table(no_tree={}, triangle={"w_triangle": 2}), "triangle")
    )
    assert triangle_players["a"].members[0].w_triangle == 2
    with pytest.raises(InputError, match="several models"):
        read_player_fits(make_fits_table(no_tree={}, triangle={}))


def test_model_name_in_table_is_not_imported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "untrusted.py").write_text("open('imported', 'w').close()")
    with pytest.raises(InputError, match=r"no fit of .*, only of untrusted:model"):
        read_fitted_rows(make_fits_table(main={}).assign(model="untrusted:model"))
    assert not (tmp_path / "imported").exists()


def test_published_variant_fits_build_policies(human_data):
    rows = read_fitted_rows(human_data / "published" / "variants_human_vs_human.csv")
    assert len(rows) == 3600
    assert len({row.model.name for row in rows}) == 18
    boards = generate_random_positions(12)
    late_boards = boards[count_legal_moves(boards) < 25][:1]
    assert all(len(row.build_policy().sample(late_boards, make_seeds(0, 1))) == 1 for row in rows[::20])
