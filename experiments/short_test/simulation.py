"""Simulating single moves on set boards."""

from collections.abc import Mapping

import numpy as np

from fitting import Trials
from fitting.data import get_set_board_fold, read_set_boards
from fitting.storage import Source
from fourinarow_env import InputError, Policy, Pool, make_seeds
from fourinarow_env.policies.learning import is_learner
from fourinarow_env.policies.sampling import sample_moves
from fourinarow_env.runtime.rng import derive_seed


def simulate_moves(players: Mapping[str, Policy | Pool], boards: Source | None = None, *, seed: int = 0) -> Trials:
    """Let each player make one move on each board.

    Args:
        players: The policies, by participant id. One member of a pool makes all that participant's moves.
        boards: A table with the columns `black` and `white`. By default, the packaged short test.
        seed: Seed of the moves. A participant's moves do not depend on the other players.

    Returns:
        The moves, without response times. Each board is in the same fold for every participant.

    Raises:
        InputError: `boards` is invalid, `players` is empty, or a player is not a policy.
    """
    set_boards = read_set_boards(boards)
    if not isinstance(players, Mapping) or not players:
        raise InputError(f"players must map at least one participant id to a policy, got {players!r}")
    moves = []
    for participant, player in players.items():
        if is_learner(player):
            raise InputError(f"participant {participant} learns from whole games, so it cannot play set boards")
        participant_seed = derive_seed(seed, "set boards", str(participant))
        policy = Pool.from_opponent(player).draw(participant_seed)
        moves.append(sample_moves(policy, set_boards, make_seeds(participant_seed, len(set_boards))))
    move_count = len(players) * len(set_boards)
    return Trials(
        participants=np.array(list(map(str, players)), object).repeat(len(set_boards)),
        conditions=np.full(move_count, "", object),
        folds=np.tile([get_set_board_fold(index) for index in range(len(set_boards))], len(players)),
        boards=np.tile(set_boards, (len(players), 1)),
        moves=np.concatenate(moves),
        response_times=np.full(move_count, np.nan),
        lines=np.arange(move_count),
        origin="simulated move",
    )
