"""The training opponents: all at once or as a curriculum, and optionally the agent's own snapshots."""

import math
from collections.abc import Sequence

from experiments.players import AgentSpecs, compute_fingerprint, find_opponent, label_agents
from fourinarow_env import InputError, Policy, Pool

_SELF_PLAY = "self"
_DEFAULT_OPPONENT = "cognitive"
_DEFAULT_CURRICULUM = ("random", "cognitive:stop_probability=1", "cognitive:stop_probability=0.05", "cognitive")
_MAX_SNAPSHOT_OPPONENTS = 8  # each is a separate call in every step, so more would slow training down


class OpponentSchedule:
    """The opponents in each stage of training. Without a curriculum there is one stage.

    Args:
        opponents: Their specs, which may include "self", or None for the default.
        is_curriculum: Whether each opponent is a separate stage.

    Raises:
        InputError: A spec is invalid, or there are too few opponents.
    """

    def __init__(self, opponents: AgentSpecs | None, *, is_curriculum: bool) -> None:
        if opponents is None:
            opponents = _DEFAULT_CURRICULUM if is_curriculum else _DEFAULT_OPPONENT
        specs = label_agents(opponents)
        if not specs:
            raise InputError(f"opponent must name at least one opponent, not {opponents!r}")
        if is_curriculum and len(specs) < 2:
            raise InputError(f"a curriculum needs two or more opponents, weakest first, not only {next(iter(specs))}")
        self._names = list(specs)
        self._is_curriculum = is_curriculum
        # None stands for self-play.
        self._opponents = [None if spec == _SELF_PLAY else find_opponent(spec) for spec in specs.values()]

    @property
    def last_stage(self) -> int:
        """The index of the last stage."""
        return len(self._names) - 1 if self._is_curriculum else 0

    @property
    def has_self_play(self) -> bool:
        """Whether any stage needs the agent's snapshots."""
        return any(opponent is None for opponent in self._opponents)

    def get_stage_name(self, stage: int) -> str:
        """Return the names of the opponents in `stage`."""
        return " + ".join(self._names[self._get_stage_slice(stage)])

    def make_pool(self, stage: int, current_agent: Policy, snapshots: Sequence[Policy]) -> Pool:
        """Build the opponents of one rollout.

        Args:
            stage: The index of the stage.
            current_agent: The opponent in half of the self-play games.
            snapshots: Earlier agents, oldest first. An evenly spaced subset plays the other half.

        Returns:
            A pool in which each opponent of the stage has equal weight.
        """
        self_play_opponent: Policy | Pool = current_agent
        if snapshots:
            stride = math.ceil(len(snapshots) / _MAX_SNAPSHOT_OPPONENTS)
            self_play_opponent = Pool([current_agent, Pool(snapshots[::-stride])])
        opponents = self._opponents[self._get_stage_slice(stage)]
        return Pool([self_play_opponent if opponent is None else opponent for opponent in opponents])

    def dump_settings(self) -> dict[str, object]:
        """Return the names and the mode, which a resumed run must share, by their keys in `checkpoint.npz`."""
        return {"opponents": self._names, "curriculum": self._is_curriculum}

    def compute_fingerprints(self) -> list[str]:
        """Return a hash of the play of each opponent other than the agent itself."""
        return [compute_fingerprint(opponent) for opponent in self._opponents if opponent is not None]

    def _get_stage_slice(self, stage: int) -> slice:
        return slice(stage, stage + 1) if self._is_curriculum else slice(None)
