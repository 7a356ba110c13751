"""The three stages of a game, and the parameters that differ between them.

`docs/models/intermittent.md` defines both.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fourinarow_env.rules import SQUARE_COUNT

STAGE_COUNT = 3
OPENING, MIDDLE_GAME, LATE_GAME = range(STAGE_COUNT)
STAGE_BY_STONE_COUNT = np.digitize(np.arange(SQUARE_COUNT + 1), (4, 10))  # the second and third stages start there

OPENING_PARAMETER_TARGETS = {"w_opening_edge": "w_edge", "w_opening_near_own": "w_near_own"}  # the one it replaces
STAGE_PARAMETER_NAMES = ("attention_decay", *OPENING_PARAMETER_TARGETS)


def get_stage_overrides(parameters: Mapping[str, Any], stage: int) -> dict[str, Any]:
    """Apply the stage parameters.

    Args:
        parameters: Parameters of `Variant`, as numbers or arrays. Any of `STAGE_PARAMETER_NAMES` may be missing.
        stage: `OPENING`, `MIDDLE_GAME` or `LATE_GAME`.

    Returns:
        The values in that stage of the parameters that the stage parameters modify.
    """
    overrides = {}
    if "attention_decay" in parameters:
        drop_rate = parameters["drop_rate"] + (stage - MIDDLE_GAME) * parameters["attention_decay"]
        overrides["drop_rate"] = np.clip(drop_rate, 0, 1)
    if stage == OPENING:
        for name, target_name in OPENING_PARAMETER_TARGETS.items():
            if name in parameters:
                overrides[target_name] = parameters[name]
    return overrides
