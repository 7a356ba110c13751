"""Thirty human-like opponents, evenly spaced in strength, and a staircase procedure that adapts them to a player."""

import dataclasses
from typing import Self

import numpy as np

from agents.cognitive import Cognitive
from agents.pretrained.package_data import read_packaged_csv
from agents.pretrained.players import make_human
from fourinarow_env.runtime.errors import validate_choices, validate_integer

LEVEL_COUNT = 6
AGENTS_PER_LEVEL = 5
# In ascending order of strength.
LADDER_AGENT_NAMES = tuple(f"ladder_{rank}" for rank in range(1, LEVEL_COUNT * AGENTS_PER_LEVEL + 1))
# Columns of `ladder.csv`, and parameters of `apply_modifiers`.
STRENGTH_MODIFIERS = ("half_drop", "double_tree", "half_noise")


def apply_modifiers(player: Cognitive, half_drop: bool, double_tree: bool, half_noise: bool) -> Cognitive:
    """Return a stronger copy of a cognitive model.

    Args:
        player: The base model.
        half_drop: Whether to halve `drop_rate`.
        double_tree: Whether to halve `stop_probability`, which doubles the mean iteration budget.
        half_noise: Whether to halve the relative value noise. The noise is always N(0, 1), so this doubles the weights
            and `pruning_threshold`.
    """
    parameters = vars(player).copy()
    parameters["drop_rate"] /= 2 if half_drop else 1
    parameters["stop_probability"] /= 2 if double_tree else 1
    if half_noise:
        for name in parameters:
            if name.startswith("w_") or name == "pruning_threshold":
                parameters[name] *= 2
    return Cognitive(**parameters)


def make_ladder_agent(name: str) -> Cognitive:
    """Create the ladder agent `name` from its fitted player and its modifiers."""
    row = read_packaged_csv("ladder.csv")[name]
    player = make_human(int(row["player"]))
    modifier_flags = {modifier: row[modifier] == "1" for modifier in STRENGTH_MODIFIERS}
    return apply_modifiers(player, **modifier_flags)


def describe_ladder_agent(name: str) -> str:
    """Return the level, the fitted player and the modifiers of the ladder agent `name`."""
    row = read_packaged_csv("ladder.csv")[name]
    level = LADDER_AGENT_NAMES.index(name) // AGENTS_PER_LEVEL + 1
    modifiers = [modifier.replace("_", " ") for modifier in STRENGTH_MODIFIERS if row[modifier] == "1"]
    return ", ".join([f"Level {level}: human_{row['player']}", *modifiers])


def get_level_agent_names(level: int) -> tuple[str, ...]:
    """Return the names of the five ladder agents of `level`, which is between 1 and 6."""
    validate_integer("level", level, maximum=LEVEL_COUNT)
    return LADDER_AGENT_NAMES[(level - 1) * AGENTS_PER_LEVEL : level * AGENTS_PER_LEVEL]


def get_ladder_ratings() -> dict[str, float]:
    """Return the Elo rating of each ladder agent, on a scale where the 40 fitted players have a mean of 0."""
    ratings = read_packaged_csv("ratings.csv")
    return {name: float(ratings[name]["elo"]) for name in LADDER_AGENT_NAMES}


@dataclasses.dataclass(frozen=True)
class Staircase:
    """A one-up, one-down staircase: the level increases after a win, decreases after a loss, and ignores a draw.

    Attributes:
        level: The current level, from 1 to 6.
    """

    level: int = 3

    def __post_init__(self) -> None:
        validate_integer("level", self.level, maximum=LEVEL_COUNT)

    def opponent(self, rng: np.random.Generator | int | None = None) -> str:
        """Sample one of the five agents of the current level.

        Args:
            rng: A generator, a seed, or None for an unpredictable sample.

        Returns:
            The agent's name, for `agents.make`.
        """
        agent_index = np.random.default_rng(rng).integers(AGENTS_PER_LEVEL)
        return get_level_agent_names(self.level)[agent_index]

    def after(self, reward: float) -> Self:
        """Return the staircase after one game.

        Args:
            reward: The player's result: 1 for a win, 0 for a draw, or -1 for a loss.

        Returns:
            A new staircase, whose level is clipped to the valid range.

        Raises:
            InputError: `reward` is not 1, 0 or -1.
        """
        validate_choices("reward", [reward], (1, 0, -1))
        next_level = min(max(self.level + int(reward), 1), LEVEL_COUNT)
        return type(self)(next_level)
