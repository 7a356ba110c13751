"""4-in-a-row on a 4×9 board: the rules, the policy interface and the PettingZoo and Gymnasium environments."""

import gymnasium
import pettingzoo

from fourinarow_env.board import Board
from fourinarow_env.envs.aec import ENV_ID, FourInARowEnv, env, raw_env
from fourinarow_env.envs.single import GYM_ID
from fourinarow_env.envs.two_player import BatchedEnv, BatchState
from fourinarow_env.observations import encode_boards
from fourinarow_env.plotting import plot_board
from fourinarow_env.policies.function_policy import as_policy
from fourinarow_env.policies.games import Games, play_games
from fourinarow_env.policies.learning import BoardVisit, History, Learner, PastGame
from fourinarow_env.policies.pool import Pool
from fourinarow_env.policies.protocols import ExactPolicy, MatchingPolicy, Policy
from fourinarow_env.policies.sampling import choose_move, move_probabilities
from fourinarow_env.rules import legal_mask
from fourinarow_env.runtime.errors import InputError
from fourinarow_env.runtime.rng import make_seeds
from fourinarow_env.runtime.threads import use_threads

__all__ = [
    "ENV_ID",
    "GYM_ID",
    "BatchState",
    "BatchedEnv",
    "Board",
    "BoardVisit",
    "ExactPolicy",
    "FourInARowEnv",
    "Games",
    "History",
    "InputError",
    "Learner",
    "MatchingPolicy",
    "PastGame",
    "Policy",
    "Pool",
    "as_policy",
    "choose_move",
    "encode_boards",
    "env",
    "legal_mask",
    "make_seeds",
    "move_probabilities",
    "play_games",
    "plot_board",
    "raw_env",
    "use_threads",
]

pettingzoo.register("aec", ENV_ID, env)
gymnasium.register(
    GYM_ID,
    entry_point="fourinarow_env.envs.single:FourInARowGymEnv",
    vector_entry_point="fourinarow_env.envs.vector:FourInARowVectorEnv",
)
