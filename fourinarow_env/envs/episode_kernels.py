"""The kernels that step a batch of single-agent environments. Each plays successive games against an opponent.

A step has two phases, and the opponent policy is sampled in Python between them. `collect_opponent_requests` modifies
no board, so a rejected action or an error in the policy leaves every episode unchanged. `apply_opponent_moves` then
makes both players' moves.
"""

from typing import Annotated

import numpy as np

from fourinarow_env import rules
from fourinarow_env.envs.positions import copy_start_board
from fourinarow_env.observations import write_observation
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.policies.pool import sample_member_index
from fourinarow_env.rules.bitboards import count_bits
from fourinarow_env.rules.legality import NO_ROW
from fourinarow_env.runtime.array_types import Boards, Bools, Floats, Int8s, Ints, Records, Seeds, Squares
from fourinarow_env.runtime.jit import inlined, kernel
from fourinarow_env.runtime.records import make_record_dtype
from fourinarow_env.runtime.rng import generate_bits, hash_seed, to_unit_interval

# Values of `EnvState.phase`.
AWAITING_RESET, ACTIVE, RESET_ON_NEXT_STEP, RESET_NOW = range(4)
# Values of `EnvSettings.autoreset`, which correspond to Gymnasium's `AutoresetMode`.
NEXT_STEP, SAME_STEP, DISABLED = range(3)
# The values of `EnvSettings.seat` besides BLACK and WHITE.
RANDOM_SEAT = 2
MOVER_SEAT = 3

# Generator counters within a game. The opponent's move on a board with n stones uses the counter n.
_SEAT_COUNTER = rules.SQUARE_COUNT
_POLICY_COUNTER = rules.SQUARE_COUNT + 1
_POSITION_COUNTER = rules.SQUARE_COUNT + 2


class EnvState:
    """The state of one environment in the batch."""

    board: Annotated[Ints, np.int64, 2]
    seed: Annotated[np.uint64, np.uint64]  # determines every game of this environment
    game_count: Annotated[int, np.int64]  # games started since `seed` was set
    key: Annotated[np.uint64, np.uint64]  # generator key of the current game
    policy_index: Annotated[int, np.int32]  # the opponent in the current game
    reply_row: Annotated[int, np.int32]  # row of this step's request for a reply, or NO_ROW
    opening_row: Annotated[int, np.int32]  # row of this step's request for `opening_move`, or NO_ROW
    opening_move: Annotated[int, np.int8]  # the opponent's first move in the next game, or NO_MOVE
    seat: Annotated[int, np.int8]  # the agent's colour
    phase: Annotated[int, np.int8]
    forfeited: Annotated[bool, np.bool_]  # whether the game ended by the agent's illegal move


class EnvSettings:
    """The options that all environments in the batch share."""

    seat: Annotated[int, np.int8]
    autoreset: Annotated[int, np.int8]
    strict: Annotated[bool, np.bool_]


ENV_STATE_DTYPE = make_record_dtype(EnvState)
ENV_SETTINGS_DTYPE = make_record_dtype(EnvSettings)


@inlined
def _sample_next_game(
    state: EnvState, settings: EnvSettings, cumulative_weights: Floats, start_boards: Boards, board: Ints
) -> tuple[np.uint64, int, int]:
    """Write the next game's start position to `board`, and return its generator key, seat and opponent's index."""
    key = generate_bits(hash_seed(state.seed), state.game_count)
    copy_start_board(start_boards, generate_bits(key, _POSITION_COUNTER), board)
    seat = settings.seat
    if seat == RANDOM_SEAT:
        seat = int(to_unit_interval(generate_bits(key, _SEAT_COUNTER)) < 0.5)
    elif seat == MOVER_SEAT:
        seat = rules.get_colour_to_move(board[0], board[1])
    policy_index = sample_member_index(cumulative_weights, generate_bits(key, _POLICY_COUNTER))
    return key, seat, policy_index


@inlined
def _is_resetting(state: EnvState, actions: Squares) -> bool:
    """Return whether this step starts a new game in `state` and ignores its entry in `actions`."""
    return state.phase == RESET_NOW or (state.phase == RESET_ON_NEXT_STEP and len(actions) > 0)


@kernel
def collect_opponent_requests(
    states: Records,
    settings_array: Records,
    cumulative_weights: Floats,
    start_boards: Boards,
    actions: Squares,
    boards: Boards,
    seeds: Seeds,
    policy_indices: Ints,
) -> tuple[int, int]:
    """Collect the positions on which the opponent policy must be sampled in this step.

    Args:
        states: `[N]` `EnvState` records. Only `reply_row` and `opening_row` are overwritten.
        settings_array: `[1]` `EnvSettings` record.
        cumulative_weights: `[P]` cumulative sampling weights of the opponent pool.
        start_boards: `[S, 2]` positions from which games start.
        actions: `[N]` agent actions, or an empty array to process only the environments in phase RESET_NOW.
        boards: `[2N, 2]` output buffer for the positions.
        seeds: `[2N]` output buffer for their seeds.
        policy_indices: `[2N]` output buffer for the index of the policy to sample.

    Returns:
        The number of requests written, and the first environment that rejects its action, or NO_ROW. An environment
        rejects any action while it awaits a reset, and an illegal action if `strict` is set.
    """
    settings: EnvSettings = settings_array[0]
    request_count = 0
    for row in range(len(states)):
        state: EnvState = states[row]
        state.reply_row = NO_ROW
        state.opening_row = NO_ROW
        if len(actions) and not _is_resetting(state, actions):
            board = boards[request_count]
            board[0] = state.board[0]
            board[1] = state.board[1]
            status = rules.apply_move(board, actions[row])
            if state.phase == AWAITING_RESET or (settings.strict and status == rules.ILLEGAL):
                return request_count, row
            if status == rules.IN_PLAY:
                seeds[request_count] = generate_bits(state.key, count_bits(board[0] | board[1]))
                policy_indices[request_count] = state.policy_index
                state.reply_row = request_count
                request_count += 1
        # Request the opening of any game that may start within this step, so that the policy is called only once.
        may_reset = _is_resetting(state, actions) or (settings.autoreset == SAME_STEP and len(actions) > 0)
        if may_reset and state.opening_move == NO_MOVE:
            board = boards[request_count]
            key, seat, policy_index = _sample_next_game(state, settings, cumulative_weights, start_boards, board)
            if seat != rules.get_colour_to_move(board[0], board[1]):
                seeds[request_count] = generate_bits(key, count_bits(board[0] | board[1]))
                policy_indices[request_count] = policy_index
                state.opening_row = request_count
                request_count += 1
    return request_count, NO_ROW


@inlined
def _start_game(state: EnvState, settings: EnvSettings, cumulative_weights: Floats, start_boards: Boards) -> None:
    """Overwrite `state` with its next game, including the opponent's opening move if it is their turn."""
    board = state.board
    state.key, state.seat, state.policy_index = _sample_next_game(
        state, settings, cumulative_weights, start_boards, board
    )
    if state.seat != rules.get_colour_to_move(board[0], board[1]):
        rules.apply_move(state.board, state.opening_move)
    state.game_count += 1
    state.opening_move = NO_MOVE
    state.phase = ACTIVE
    state.forfeited = False


@inlined
def _write_agent_observation(state: EnvState, planes: Int8s, mask: Int8s) -> None:
    """Write the agent's view of `state` to the buffers `planes` `[4, 9, 2]` and `mask` `[36]`."""
    # A finished game ignores its action. Allowing every action keeps a masked softmax finite.
    allowed_squares = rules.FULL_BOARD
    if state.phase == ACTIVE:
        allowed_squares = rules.get_empty_squares(state.board[0], state.board[1])
    write_observation(state.board, state.seat, allowed_squares, planes, mask)


@kernel
def apply_opponent_moves(
    states: Records,
    settings_array: Records,
    cumulative_weights: Floats,
    start_boards: Boards,
    actions: Squares,
    opponent_moves: Squares,
    planes: Int8s,
    masks: Int8s,
    rewards: Floats,
    terminations: Bools,
) -> int:
    """Make the agent's and the opponent's moves, and start a new game in each environment that is resetting.

    Args:
        states: `[N]` `EnvState` records, updated in place.
        settings_array: `[1]` `EnvSettings` record.
        cumulative_weights: `[P]` cumulative sampling weights of the opponent pool.
        start_boards: `[S, 2]` positions from which games start.
        actions: The array that was passed to `collect_opponent_requests`.
        opponent_moves: One move for each request that it wrote.
        planes: `[N, 4, 9, 2]` output buffer for the observations.
        masks: `[N, 36]` output buffer for the action masks.
        rewards: `[N]` output buffer for the agent's rewards.
        terminations: `[N]` output buffer for whether the game ended in this step.

    Returns:
        The number of games that the agent forfeited by an illegal move.
    """
    settings: EnvSettings = settings_array[0]
    forfeit_count = 0
    for row in range(len(states)):
        state: EnvState = states[row]
        status = rules.IN_PLAY
        if state.opening_row != NO_ROW:
            state.opening_move = opponent_moves[state.opening_row]
        if _is_resetting(state, actions):
            _start_game(state, settings, cumulative_weights, start_boards)
        elif len(actions):
            status = rules.apply_move(state.board, actions[row])
            if status == rules.IN_PLAY:
                status = rules.apply_move(state.board, opponent_moves[state.reply_row])
            elif status == rules.ILLEGAL:
                status = state.seat ^ 1  # the opponent wins
                state.forfeited = True
                forfeit_count += 1
        terminations[row] = status != rules.IN_PLAY
        rewards[row] = rules.get_reward(status, state.seat)
        if terminations[row]:
            state.phase = AWAITING_RESET if settings.autoreset == DISABLED else RESET_ON_NEXT_STEP
        _write_agent_observation(state, planes[row], masks[row])
    return forfeit_count


@kernel
def write_observations(states: Records, planes: Int8s, masks: Int8s) -> None:
    """Write the current observation of every environment.

    Args:
        states: `[N]` `EnvState` records.
        planes: `[N, 4, 9, 2]` output buffer for the observations.
        masks: `[N, 36]` output buffer for the action masks.
    """
    for row in range(len(states)):
        _write_agent_observation(states[row], planes[row], masks[row])
