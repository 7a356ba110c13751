"""Playing a batch of games between two policies."""

import dataclasses
from collections.abc import Callable

import numpy as np

from fourinarow_env import rules
from fourinarow_env.policies.learning import PastGame
from fourinarow_env.policies.pool import Opponent, Pool, sample_policies
from fourinarow_env.runtime.array_types import Boards, Int8s, Ints, Seeds, Squares
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.limits import MAX_GAME_COUNT
from fourinarow_env.runtime.rng import generate_bits_batch, make_seeds

NO_MOVE = -1

# (indices of the unfinished games, the ply, their boards, their seeds) -> one move for each of those games
MoveSelector = Callable[[Ints, int, Boards, Seeds], Squares]


@dataclasses.dataclass(frozen=True, eq=False)
class Games:
    """The moves and results of G games.

    Attributes:
        moves: `[G, 36]` squares in playing order, padded with -1.
        winners: `[G]` results: 0 if Black won, 1 if White won, 2 for a draw.
    """

    moves: Int8s
    winners: Ints

    @classmethod
    def allocate(cls, game_count: int) -> Games:
        """Return `game_count` games that have no moves and the status IN_PLAY."""
        moves = np.full((game_count, rules.SQUARE_COUNT), NO_MOVE, np.int8)
        return cls(moves, np.full(game_count, rules.IN_PLAY))

    def positions(self) -> Boards:
        """Return the `[G, 36, 2]` boards before each move. After the end of a game, its final board repeats."""
        move_bits = np.where(self.moves >= 0, 1 << self.moves.astype(np.int64).clip(0), 0)
        is_mover = np.arange(rules.SQUARE_COUNT)[:, None] % 2 == [rules.BLACK, rules.WHITE]  # [36, 2]
        added_stones = move_bits[..., None] * is_mover
        return added_stones.cumsum(axis=1) - added_stones

    def get_past_game(self, game_index: int, colour: int) -> PastGame:
        """Extract one player's moves from a finished game.

        Args:
            game_index: Index of the game.
            colour: 0 for Black, 1 for White.

        Returns:
            The game as an entry for that player's `History`.
        """
        game = Games(self.moves[game_index, None], self.winners[game_index, None])
        plies = slice(colour, np.count_nonzero(game.moves >= 0), 2)
        return PastGame(
            boards=game.positions()[0, plies],
            moves=game.moves[0, plies].astype(np.int64),
            reward=rules.get_reward(int(game.winners[0]), colour),
        )


def run_games(select_moves: MoveSelector, keys: Seeds) -> Games:
    """Play games from the empty board, one ply of all games at a time.

    Args:
        select_moves: Chooses the moves of each ply.
        keys: `[G]` generator keys. The seed of a move is the output of its game's key at the counter `ply`.

    Returns:
        The games. One that receives an illegal move, such as NO_MOVE, stops with ILLEGAL in `winners`.
    """
    games = Games.allocate(len(keys))
    active_games = np.arange(len(keys))
    boards = np.zeros((len(keys), 2), np.int64)
    for ply in range(rules.SQUARE_COUNT):
        seeds = generate_bits_batch(keys[active_games], ply)
        moves = select_moves(active_games, ply, boards, seeds)
        statuses = rules.apply_moves(boards, moves)
        games.moves[active_games, ply] = np.where(statuses == rules.ILLEGAL, NO_MOVE, moves)
        games.winners[active_games] = statuses
        is_in_play = statuses == rules.IN_PLAY
        active_games = active_games[is_in_play]
        boards = boards[is_in_play]
        if not active_games.size:
            break
    return games


def sample_game_members(pool: Pool, keys: Seeds, colour: int) -> Ints:
    """Sample which member of a pool plays one colour in each game.

    Args:
        pool: The player.
        keys: `[G]` generator keys of the games.
        colour: The player's colour. It selects a counter above those that `run_games` uses for moves.

    Returns:
        `[G]` indices into `pool.members`.
    """
    return pool.sample_indices(generate_bits_batch(keys, rules.SQUARE_COUNT + colour))


def play_games(black: Opponent, white: Opponent, count: int, seed: int = 0, openings: Int8s | None = None) -> Games:
    """Play games between two players from the empty board.

    Args:
        black: The policy that moves first, or a `Pool` from which one is sampled for each game.
        white: The policy or pool that moves second.
        count: The number of games. The game at a given index does not depend on it.
        seed: Seed of all the games.
        openings: `[count, L]` legal moves that replace the first L of each game.

    Returns:
        The moves and results.

    Raises:
        InputError: An argument is invalid, or a policy returns an illegal move.
    """
    keys = make_seeds(seed, validate_integer("the number of games", count, maximum=MAX_GAME_COUNT))
    pools = [Pool.from_opponent(black), Pool.from_opponent(white)]
    member_indices = [sample_game_members(pool, keys, colour) for colour, pool in enumerate(pools)]

    def select_moves(game_indices: Ints, ply: int, boards: Boards, seeds: Seeds) -> Squares:
        if openings is not None and ply < openings.shape[1]:
            return openings[game_indices, ply].astype(np.int64)
        colour = ply % 2
        return sample_policies(pools[colour].members, member_indices[colour][game_indices], boards, seeds)

    return run_games(select_moves, keys)
