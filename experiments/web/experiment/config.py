"""Loading an experiment: its validated configuration, with the task of every block and the orders of the blocks."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

from experiments.web.experiment.export import RESERVED_PARTICIPANT_COLUMNS
from experiments.web.experiment.game_rules import MAX_GAMES_PER_BLOCK
from experiments.web.experiment.opponents import STAIRCASE
from experiments.web.experiment.schedule import Order, build_orders
from experiments.web.experiment.schema import ExperimentConfig, locate_errors, read_config
from experiments.web.experiment.state import SessionState
from experiments.web.experiment.task import JsonObject, Task
from experiments.web.experiment.tasks import TASKS
from fourinarow_env import InputError

_FINGERPRINT_NO_SEED = -1
# Every block's hash input starts with these keys. Changing a key, the order or a number's type makes existing
# databases reject their experiments.
_FINGERPRINT_DEFAULTS: JsonObject = {
    "task": "",
    "instructions": "",
    "games": MAX_GAMES_PER_BLOCK,
    "minutes": 0.0,
    "opponent": STAIRCASE,
    "time_limits": [],
    "thinking": True,
    "condition": "",
    "positions": "",
    "trials": 0,
    "questions": [],
    "opponents": [],
}


@dataclasses.dataclass(frozen=True)
class Experiment:
    """An experiment that is ready to run.

    Attributes:
        config: The contents of its TOML file.
        tasks: One loaded task per element of `config.blocks`.
        orders_by_group: The orders of the blocks of each group. Without groups, the only key is "".
    """

    config: ExperimentConfig
    tasks: list[Task[Any]]
    orders_by_group: dict[str, list[Order]]

    def get_order(self, state: SessionState) -> Order:
        """Return the indices of the blocks that the participant with `state` runs."""
        return self.orders_by_group[state.group][state.order_index]

    def compute_fingerprint(self) -> str:
        """Hash the settings that determine the trials. Text that participants read is excluded.

        Returns:
            The hexadecimal SHA-256 digest that binds a database to this experiment.
        """
        seed = _FINGERPRINT_NO_SEED if self.config.seed is None else self.config.seed
        # Defaults are omitted, so that adding a setting does not change the fingerprint of an existing experiment.
        blocks = [
            _FINGERPRINT_DEFAULTS | task.config.model_dump(by_alias=True, exclude_defaults=True) | task.get_design()
            for task in self.tasks
        ]
        settings = self.config.model_dump(include={"groups", "max_bonus"}, by_alias=True, exclude_defaults=True)
        serialized = json.dumps([seed, blocks, *settings.items()])
        return hashlib.sha256(serialized.encode()).hexdigest()


def load_experiment(path: Path) -> Experiment:
    """Read an experiment's TOML file, and load the opponents and positions that it names.

    Args:
        path: The TOML file. Paths in it are relative to its directory.

    Returns:
        The experiment, ready to run.

    Raises:
        InputError: The file, an opponent or a file of positions is invalid.
    """
    config = read_config(path)
    tasks = []
    for block_number, block in enumerate(config.blocks, 1):
        with locate_errors(path, block_number):
            tasks.append(TASKS[block.task](block, path.parent))
    with locate_errors(path):
        question_names = [name for task in tasks for name in task.get_participant_column_names()]
        _validate_column_names([*config.link_parameters, *question_names])
        orders_by_group = {group: build_orders(config.blocks, group) for group in config.groups or [""]}
    return Experiment(config, tasks, orders_by_group)


def _validate_column_names(names: list[str]) -> None:
    """Validate that `names` are distinct columns of the table of participants. Its readers ignore letter case."""
    used_names = set(RESERVED_PARTICIPANT_COLUMNS)
    for name in names:
        if name.lower() in used_names:
            raise InputError(f"the question or link parameter {name!r} repeats a column of participants.csv: rename it")
        used_names.add(name.lower())
