"""A batch of games against an opponent as a Gymnasium vector environment."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from fourinarow_env import rendering
from fourinarow_env.board import Board
from fourinarow_env.envs.episodes import EpisodeBatch, OpponentSpec, StepResult
from fourinarow_env.envs.positions import EMPTY_POSITION, Positions
from fourinarow_env.observations import make_planes_space
from fourinarow_env.policies.pool import Opponent
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.array_types import Boards, Bools, Floats, Int8s, Ints
from fourinarow_env.runtime.errors import InputError, validate_choices, validate_integer_array

Infos = dict[str, Any]  # Gymnasium's format: each key has an array, and "_key" has the mask of its valid rows


class FourInARowVectorEnv(VectorEnv[Int8s, Any, Any]):
    """The equivalent of a `SyncVectorEnv` of `FourInARowGymEnv`, which samples the opponent once per step.

    Args:
        num_envs: The number of environments, N.
        opponent: A policy, a `Pool` from which one is sampled for each game, or the name of either. By default it
            moves at random.
        seat: The agent's colour: "black", "white", "random" to sample it for each game, or "mover" for the colour
            that moves first in the start position.
        strict: Whether an illegal move raises and leaves every game unchanged, instead of forfeiting one.
        render_mode: None, "human", "ansi" or "rgb_array".
        autoreset_mode: A Gymnasium `AutoresetMode`, or its value.
        position: Where games start: one position, or several from which one is sampled for each game.

    Raises:
        InputError: An argument is invalid.
    """

    def __init__(
        self,
        num_envs: int = 1,
        opponent: OpponentSpec | None = None,
        seat: str = "random",
        strict: bool = False,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        position: Positions = EMPTY_POSITION,
    ) -> None:
        mode_values = [mode.value for mode in AutoresetMode]
        validate_choices("autoreset_mode", [autoreset_mode], [*mode_values, *AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self._episodes = EpisodeBatch(num_envs, opponent, seat, strict, self.autoreset_mode, position)
        self.num_envs = int(num_envs)
        self.render_mode = rendering.validate_render_mode(render_mode)
        self.metadata = {**rendering.RENDER_METADATA, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = make_planes_space()
        self.single_action_space = spaces.Discrete(SQUARE_COUNT)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._all_rows = np.ones(self.num_envs, np.bool_)

    @property
    def boards(self) -> Boards:
        """A copy of the `[N, 2]` bitboards, in the form that policies take."""
        return self._episodes.states["board"].copy()

    @property
    def seats(self) -> Ints:
        """The agent's `[N]` colours: 0 for Black, 1 for White."""
        return self._episodes.states["seat"].astype(np.int64)

    @property
    def opponent(self) -> Opponent:
        """The opponent in games that start from now on. Stable-Baselines3 reads it with `get_attr`."""
        return self._episodes.opponent

    def set_opponent(self, opponent: OpponentSpec) -> None:
        """Use `opponent`, a policy, a pool or a name, from each environment's next game on."""
        self._episodes.set_opponent(opponent)

    def action_masks(self) -> Bools:
        """Return the `[N, 36]` masks of legal actions."""
        return self._episodes.get_action_masks()

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Read an attribute or call a method of every environment, as `SyncVectorEnv.call` does.

        Args:
            name: An attribute or method of `FourInARowGymEnv`, such as "action_masks", "board" or "set_opponent".
            *args: Positional arguments of the method.
            **kwargs: Keyword arguments of the method.

        Returns:
            One result per environment.

        Raises:
            AttributeError: `name` is unknown.
        """
        if name == "board":
            return tuple(Board(*bitboards) for bitboards in self.boards.tolist())
        if name == "seat":
            return tuple(self.seats.tolist())
        if name in ("action_masks", "render"):
            return tuple(getattr(self, name)(*args, **kwargs))
        if name in ("reset", "step"):
            raise AttributeError(f"call the vector environment's {name} directly")
        attribute = getattr(self, f"single_{name}" if name in ("action_space", "observation_space") else name)
        return (attribute(*args, **kwargs) if callable(attribute) else attribute,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return the attribute `name` of each environment."""
        return self.call(name)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Int8s, Infos]:
        """Start new games.

        Args:
            seed: An integer, from which environment i takes `seed + i`, or one seed per environment.
            options: The key "reset_mask", with `[N]` booleans, resets only some environments. The key "position"
                overrides the start positions for these games.

        Returns:
            The `[N, 4, 9, 2]` observations, and infos with "action_mask".

        Raises:
            InputError: `seed` or `options` is invalid.
        """
        options = options or {}
        validate_choices("reset option", options, ["reset_mask", "position"])
        reset_mask = np.asarray(options.get("reset_mask", self._all_rows))
        if reset_mask.dtype != np.bool_ or reset_mask.shape != (self.num_envs,):
            raise InputError(
                f"reset_mask must be {self.num_envs} booleans, not {reset_mask.dtype} of shape {reset_mask.shape}"
            )
        seeds = self._expand_seed(seed)
        result = self._episodes.reset(reset_mask, seeds, options.get("position"))
        if seeds and seeds[0] is not None:
            super().reset(seed=int(seeds[0]))  # seeds `np_random`, which wrappers use
        if self.render_mode == "human":
            self.render()
        return result.planes, _make_infos(result, reset_mask)

    def step(self, actions: ArrayLike) -> tuple[Int8s, Floats, Bools, Bools, Infos]:
        """Make the agent's move and the opponent's reply in every environment.

        Args:
            actions: `[N]` squares.

        Returns:
            The observations, rewards, terminations, truncations (always False) and infos.

        Raises:
            InputError: `actions` has another shape or type, or an environment rejects its action.
        """
        result = self._episodes.step(validate_integer_array("actions", actions, np.int64, (self.num_envs,)))
        if self.autoreset_mode is AutoresetMode.SAME_STEP and np.count_nonzero(result.terminations):
            planes, infos = self._reset_terminated_envs(result)
        else:
            planes = result.planes
            infos = _make_infos(result, self._all_rows)
        if self.render_mode == "human":
            self.render()
        return planes, result.rewards, result.terminations, np.zeros(self.num_envs, np.bool_), infos

    def render(self) -> tuple[Any, ...]:
        """Return each board as text or as an image, or print it, according to `render_mode`."""
        return tuple(rendering.render_board(black, white, self.render_mode) for black, white in self.boards.tolist())

    def _expand_seed(self, seed: Any) -> list[int | None]:
        """Return one seed per environment, or an empty list if `seed` is None."""
        if seed is None:
            return []
        if isinstance(seed, Integral):
            return list(range(int(seed), int(seed) + self.num_envs))
        if np.shape(seed) != (self.num_envs,):
            raise InputError(f"seed must be one integer or {self.num_envs} of them, not {seed!r}")
        return list(seed)

    def _reset_terminated_envs(self, final_result: StepResult) -> tuple[Int8s, Infos]:
        """Reset the games that ended in `final_result`, and move their last observations into the infos."""
        terminations = final_result.terminations
        reset_result = self._episodes.reset(terminations)
        final_observations = np.full(self.num_envs, None, object)
        final_observations[terminations] = np.fromiter(final_result.planes[terminations], object)
        return reset_result.planes, {
            **_make_infos(reset_result, self._all_rows),
            "final_obs": final_observations,
            "_final_obs": terminations.copy(),
            "final_info": _make_infos(final_result, terminations),
            "_final_info": terminations.copy(),
        }


def _make_infos(result: StepResult, valid_rows: Bools) -> Infos:
    infos: Infos = {"action_mask": result.masks, "_action_mask": valid_rows.copy()}
    if result.forfeits is not None:
        infos["illegal_move"] = result.forfeits
        infos["_illegal_move"] = result.forfeits.copy()
    return infos
