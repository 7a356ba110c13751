"""The two-player game as a PettingZoo AEC environment.

`docs/reference/environment.md` describes its spaces and rewards.
"""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from fourinarow_env import rendering, rules
from fourinarow_env.board import Board
from fourinarow_env.envs.actions import parse_action
from fourinarow_env.envs.positions import EMPTY_POSITION, Positions, parse_positions
from fourinarow_env.observations import PLANES_SHAPE, Observation, make_planes_space, write_player_observation
from fourinarow_env.rules.legality import get_move_error
from fourinarow_env.runtime.array_types import Boards
from fourinarow_env.runtime.errors import InputError, validate_integer

ENV_ID = "fourinarow/four_in_a_row-v0"

_AGENTS = ("player_0", "player_1")  # Black, White
_COLOUR_BY_AGENT = {agent: colour for colour, agent in enumerate(_AGENTS)}


class FourInARowEnv(AECEnv[str, Observation, int | None]):
    """The two-player environment, in which `player_0` is Black. `env` documents the arguments."""

    agents: list[str]
    agent_selection: str
    terminations: dict[str, bool]
    truncations: dict[str, bool]
    infos: dict[str, dict[str, object]]
    metadata: ClassVar[dict[str, Any]] = {
        "name": "four_in_a_row_v0",
        "is_parallelizable": False,
        **rendering.RENDER_METADATA,
    }

    def __init__(
        self, render_mode: str | None = None, position: Positions = EMPTY_POSITION, strict: bool = False
    ) -> None:
        super().__init__()
        self.render_mode = rendering.validate_render_mode(render_mode)
        self.strict = strict
        self.possible_agents = list(_AGENTS)
        self.observation_spaces = {agent: _make_observation_space() for agent in _AGENTS}
        self.action_spaces = {agent: spaces.Discrete(rules.SQUARE_COUNT) for agent in _AGENTS}
        self._start_boards = parse_positions(position)
        self._rng = np.random.default_rng()
        self._start_game(self._start_boards)

    @property
    def board(self) -> Board:
        """The current position."""
        return Board(*self._bitboards.tolist())

    def observation_space(self, agent: str) -> spaces.Dict:
        """Return the observation space of `agent`: `[4, 9, 2]` planes and a `[36]` action mask."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        """Return the action space of `agent`, which has one action per square."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game.

        Args:
            seed: Determines which of several start positions this and later games have.
            options: The key "position" overrides the initial position for this game.

        Raises:
            InputError: The position is malformed, impossible or terminal.
        """
        start_boards = parse_positions(options["position"]) if options and "position" in options else self._start_boards
        if seed is not None:
            self._rng = np.random.default_rng(validate_integer("seed", seed, minimum=0))
        self._start_game(start_boards)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Observation:
        """Return the planes and action mask of `agent`. The mask is all zeros unless `agent` is to move."""
        planes = np.empty(PLANES_SHAPE, np.int8)
        mask = np.empty(rules.SQUARE_COUNT, np.int8)
        is_to_move = agent == self.agent_selection and not self._is_over
        write_player_observation(self._bitboards, _COLOUR_BY_AGENT[agent], is_to_move, planes, mask)
        return {"observation": planes, "action_mask": mask}

    def step(self, action: int | None) -> None:
        """Make a move for the selected agent.

        Args:
            action: A square, or None once the game is over.

        Raises:
            InputError: `action` is not an integer, or is illegal in strict mode, or no agent remains.
        """
        agent = self.agent_selection
        if not self.agents:
            raise InputError("the game is over: call reset() before step()")
        if self.terminations[agent] or self.truncations[agent]:  # a wrapper may set either
            self._is_over = True
            self._was_dead_step(action)
            return
        opponent_colour = _COLOUR_BY_AGENT[agent] ^ 1
        square = parse_action(action)
        status = rules.apply_move(self._bitboards, square)
        if status == rules.ILLEGAL:
            if self.strict:
                raise InputError(f"{agent}: {get_move_error(*self.board, square)}")
            self.infos[agent] = {"illegal_move": True}
            status = opponent_colour  # the opponent wins
        self.agent_selection = _AGENTS[opponent_colour]
        if status != rules.IN_PLAY:
            self._finish_game(status)
        if self.render_mode == "human":
            self.render()

    def render(self) -> str | rendering.Image | None:
        """Return the board as text or as an image, or print it, according to `render_mode`."""
        return rendering.render_board(*self.board, self.render_mode)

    def close(self) -> None:
        """Do nothing, because rendering opens no window."""

    def _start_game(self, start_boards: Boards) -> None:
        index = self._rng.integers(len(start_boards)) if len(start_boards) > 1 else 0
        self._bitboards = start_boards[index].copy()
        self._is_over = False
        self.agents = list(_AGENTS)
        self.agent_selection = _AGENTS[rules.get_colour_to_move(*self._bitboards.tolist())]
        self.rewards = dict.fromkeys(_AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(_AGENTS, 0.0)
        self.terminations = dict.fromkeys(_AGENTS, False)
        self.truncations = dict.fromkeys(_AGENTS, False)
        self.infos = {agent: {} for agent in _AGENTS}

    def _finish_game(self, status: int) -> None:
        self._is_over = True
        self.terminations = dict.fromkeys(_AGENTS, True)
        self.rewards = {agent: rules.get_reward(status, colour) for agent, colour in _COLOUR_BY_AGENT.items()}
        self._accumulate_rewards()


def env(render_mode: str | None = None, position: Positions = EMPTY_POSITION, strict: bool = False) -> FourInARowEnv:
    """Create the two-player environment. It validates its own input, so PettingZoo's wrappers are not applied.

    Args:
        render_mode: None, "human", "ansi" or "rgb_array".
        position: The initial position: a `Board`, a pair of bitboards, or a diagram for `Board.from_text`. With a
            list of those, one is sampled for each game.
        strict: Whether an illegal move raises and leaves the game unchanged, instead of forfeiting it.

    Returns:
        A PettingZoo AEC environment.

    Raises:
        InputError: `render_mode` is unknown, or `position` is malformed, impossible or terminal.
    """
    return FourInARowEnv(render_mode, position, strict)


raw_env = FourInARowEnv  # PettingZoo's name for an environment without wrappers


def _make_observation_space() -> spaces.Dict:
    return spaces.Dict(
        observation=make_planes_space(),
        action_mask=spaces.Box(0, 1, (rules.SQUARE_COUNT,), np.int8),
    )
