"""The vector environment behind the Stable-Baselines3 `VecEnv` interface. Importing this needs the `rl` extra."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from fourinarow_env.envs.vector import FourInARowVectorEnv
from fourinarow_env.runtime.array_types import Int8s, Ints
from fourinarow_env.runtime.errors import InputError

__all__ = ["FourInARowVecEnv"]


class FourInARowVecEnv(VecEnv):
    """A batch of games for Stable-Baselines3. The environments are one object, so they share its attributes.

    Args:
        num_envs: The number of environments, N.
        **options: `opponent`, `seat`, `strict`, `render_mode` and `position`, as for `FourInARowVectorEnv`.
    """

    def __init__(self, num_envs: int, **options: Any) -> None:
        self.vector_env = FourInARowVectorEnv(num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)
        super().__init__(num_envs, self.vector_env.single_observation_space, self.vector_env.single_action_space)

    def reset(self) -> Int8s:
        """Start a new game in every environment, and return the `[N, 4, 9, 2]` observations."""
        planes, _ = self.vector_env.reset(seed=self._seeds)
        self._reset_seeds()
        return planes

    def step_async(self, actions: Ints) -> None:
        """Store `[N]` `actions` for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Apply the stored actions, and return the observations, rewards, terminations and infos."""
        planes, rewards, terminations, _, batched_infos = self.vector_env.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row in np.flatnonzero(terminations).tolist():
            infos[row]["terminal_observation"] = batched_infos["final_obs"][row]
        forfeits = batched_infos.get("final_info", {}).get("illegal_move", ())
        for row in np.flatnonzero(forfeits).tolist():
            infos[row]["illegal_move"] = True
        return planes, rewards.astype(np.float32), terminations, infos

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        """Call a method of the vector environment once.

        Args:
            method_name: For example "action_masks" or "set_opponent".
            *args: Positional arguments of the method.
            indices: The environments. Only "action_masks" accepts a subset.
            **kwargs: Keyword arguments of the method.

        Returns:
            One result per selected environment.

        Raises:
            InputError: `indices` selects a subset for another method.
        """
        rows = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.vector_env.action_masks()[rows])
        self._require_all_envs(indices)
        return [getattr(self.vector_env, method_name)(*args, **kwargs)] * len(rows)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return the vector environment's attribute `attr_name`, once for each of `indices`."""
        value = getattr(self.vector_env, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set the opponent, which is the only writable attribute.

        Args:
            attr_name: Must be "opponent".
            value: A policy or a pool.
            indices: Must select every environment.

        Raises:
            InputError: `attr_name` or `indices` has another value.
        """
        self._require_all_envs(indices)
        if attr_name != "opponent":
            raise InputError(f"attr_name must be 'opponent', not {attr_name!r}: create a new environment instead")
        self.vector_env.set_opponent(value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Return False for each of `indices`, because no environment has a `wrapper_class` or any other wrapper."""
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[Any]:
        """Return the rendering of each board."""
        return list(self.vector_env.render())

    def close(self) -> None:
        """Close the vector environment."""
        self.vector_env.close()

    def _require_all_envs(self, indices: VecEnvIndices) -> None:
        if len(set(self._get_indices(indices))) < self.num_envs:
            raise InputError(
                f"indices must be None, not {indices!r}: the environments share one opponent. For variety, use a Pool"
            )
