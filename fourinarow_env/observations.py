"""Conversion between bitboards and the observation planes of the environments."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from fourinarow_env.board import Board
from fourinarow_env.rules import COLUMN_COUNT, ROW_COUNT, SQUARE_COUNT, get_colour_to_move, get_empty_squares
from fourinarow_env.runtime.array_types import Boards, Int8s, Ints
from fourinarow_env.runtime.errors import InputError
from fourinarow_env.runtime.jit import inlined, kernel

PLANES_SHAPE = (ROW_COUNT, COLUMN_COUNT, 2)

Observation = dict[str, Int8s]  # the keys are "observation" and "action_mask"

_SQUARE_BITS = 1 << np.arange(SQUARE_COUNT)
# Lookup tables that expand four bits at a time. Copying an entry compiles to one load and one store.
# [16, 4]: the bits of a nibble.
_NIBBLE_BITS = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(np.int8)
# [16, 16, 8]: the bits of two nibbles, interleaved.
_INTERLEAVED_BITS = np.stack(np.broadcast_arrays(_NIBBLE_BITS[:, None], _NIBBLE_BITS), axis=-1).reshape(16, 16, 8)


def make_planes_space() -> spaces.Space[Any]:
    """Return the space of the planes. It is a `Box`, because many wrappers reject a `MultiBinary`."""
    return spaces.Box(0, 1, PLANES_SHAPE, np.int8)


@inlined
def write_observation(board: Ints, colour: int, allowed_squares: int, planes: Int8s, mask: Int8s) -> None:
    """Encode one board from the perspective of one player.

    Args:
        board: `[2]` bitboards.
        colour: The observing player.
        allowed_squares: Bit set of the actions to allow.
        planes: `[4, 9, 2]` output buffer. Plane 0 has the observer's stones and plane 1 the opponent's.
        mask: `[36]` output buffer for the action mask.
    """
    own = board[colour]
    other = board[colour ^ 1]
    flat_planes = planes.flat
    for start in range(0, SQUARE_COUNT, 4):
        plane_values = _INTERLEAVED_BITS[own >> start & 15, other >> start & 15]
        mask_values = _NIBBLE_BITS[allowed_squares >> start & 15]
        for offset in range(8):
            flat_planes[2 * start + offset] = plane_values[offset]
        for offset in range(4):
            mask[start + offset] = mask_values[offset]


@kernel
def write_player_observation(board: Ints, colour: int, is_to_move: bool, planes: Int8s, mask: Int8s) -> None:
    """Encode one board for either player of the two-player environment.

    Args:
        board: `[2]` bitboards.
        colour: The observing player.
        is_to_move: Whether the observer may move. If not, the action mask is all zeros.
        planes: `[4, 9, 2]` output buffer for the stones.
        mask: `[36]` output buffer for the action mask.
    """
    allowed_squares = get_empty_squares(board[0], board[1]) if is_to_move else 0
    write_observation(board, colour, allowed_squares, planes, mask)


def encode_boards(boards: Boards) -> Int8s:
    """Encode boards as the observations of the environments.

    Args:
        boards: int64 `[N, 2]` bitboards of Black and White.

    Returns:
        int8 `[N, 4, 9, 2]`. Plane 0 has the stones of the player to move, and plane 1 those of the opponent.
    """
    planes = np.empty((len(boards), *PLANES_SHAPE), np.int8)
    _encode_boards(boards, planes, np.empty(SQUARE_COUNT, np.int8))
    return planes


@kernel
def _encode_boards(boards: Boards, planes: Int8s, scratch_mask: Int8s) -> None:
    """Encode each board for its player to move.

    Args:
        boards: `[N, 2]` bitboards.
        planes: `[N, 4, 9, 2]` output buffer.
        scratch_mask: `[36]` buffer that is overwritten and not used.
    """
    for row in range(len(boards)):
        colour = get_colour_to_move(boards[row, 0], boards[row, 1])
        write_observation(boards[row], colour, 0, planes[row], scratch_mask)


def decode_observation(observation: Mapping[str, ArrayLike] | ArrayLike) -> Board:
    """Recover the board from an observation of the player to move.

    Args:
        observation: `[4, 9, 2]` planes, or the PettingZoo environment's dictionary that contains them.

    Returns:
        The position.

    Raises:
        InputError: The action mask is all zeros, or the planes have another shape.
    """
    if isinstance(observation, Mapping):
        if not np.count_nonzero(observation["action_mask"]):
            raise InputError("this observation has no legal move: the game is over, or it is the other player's turn")
        planes = np.asarray(observation["observation"])
    else:
        planes = np.asarray(observation)
    if planes.shape != PLANES_SHAPE:
        raise InputError(f"an observation must have shape {PLANES_SHAPE}, not {planes.shape}")
    own, other = (_SQUARE_BITS @ (planes.reshape(SQUARE_COUNT, 2) != 0)).tolist()
    is_black_to_move = own.bit_count() == other.bit_count()
    return Board(own, other) if is_black_to_move else Board(other, own)
