"""Validation of parameters and ties."""

import numpy as np
import pytest

from fitting import Model, Parameter
from fourinarow_env import InputError
from tests.helpers import CENTRAL_MODEL, CentralPolicy


@pytest.mark.parametrize(
    "options",
    [{"lower": 2}, {"upper": np.inf}, {"log": True}, {"plausible": (0.5, 2)}, {"plausible": (0.5, 0.5)}, {"start": 3}],
)
def test_invalid_parameter_error_names_parameter(options):
    with pytest.raises(InputError, match="centre_weight"):
        Model("m", CentralPolicy, [Parameter(**{"name": "centre_weight", "lower": 0, "upper": 1, **options})])


@pytest.mark.parametrize(
    "fixed",
    [
        {"right_weight": "absent"},
        {"right_weight": "right_weight"},
        {"right_weight": "centre_weight", "centre_weight": "right_weight"},
    ],
)
def test_unknown_or_circular_tie_raises_input_error(fixed):
    with pytest.raises(InputError, match="must be a number, or another parameter"):
        CENTRAL_MODEL.fix(**fixed)
