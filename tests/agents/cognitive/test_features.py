import pytest

from agents import Feature
from agents.cognitive.features import make_triangle_feature
from fourinarow_env import InputError


def test_placements_cover_every_valid_location():
    assert len(make_triangle_feature(1).placements) == 236
    assert len(Feature("XX/XX", 1, turned=True).placements) == 3 * 8
    assert len(Feature(["XXXX", "X.../.X../..X./...X"], 1, turned=True).placements) == 45


def test_only_optional_spaces_may_lie_outside_board():
    assert Feature("oX", 1).placements[0] == (0b10, 0b01, 1)
    assert Feature("oX", 1, empty=0).placements[0] == (0b01, 0, 0)


@pytest.mark.parametrize(
    ("shape", "message"),
    [("XX/X", "rows of equal length"), ("oo", "at least one 'X'"), ("X/X/X/X/X", "no valid placement")],
)
def test_feature_rejects_invalid_shape(shape, message):
    with pytest.raises(InputError, match=message):
        Feature(shape, 1)
