"""The games of a tournament. Each depends only on the seed, its players' names and its round."""

import dataclasses
from collections.abc import Collection, Sequence

import numpy as np

from experiments.openings import sample_distinct_openings
from fourinarow_env.runtime.array_types import Bools, Int8s, Ints, Seeds
from fourinarow_env.runtime.rng import derive_seed, generate_bits_batch


@dataclasses.dataclass(frozen=True, eq=False)
class Schedule:
    """G games to play.

    Attributes:
        players: `[G, 2]` entrant indices of Black and White.
        rounds: `[G]` index of each game among those of its pair.
        keys: `[G]` generator keys.
        has_opening: `[G]` whether the game starts from a random opening.
        openings: The openings. Rounds 2k and 2k + 1 of a pair share row k, with the colours swapped.
    """

    players: Ints
    rounds: Ints
    keys: Seeds
    has_opening: Bools
    openings: Int8s

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def opening_length(self) -> int:
        """The number of plies in each opening."""
        return self.openings.shape[1]

    def select_games(self, rows: Ints) -> Schedule:
        """Return the schedule of the games at `rows`."""
        return Schedule(self.players[rows], self.rounds[rows], self.keys[rows], self.has_opening[rows], self.openings)


def make_schedule(
    names: Sequence[str],
    pairs: Ints,
    games_per_pair: int,
    deterministic_names: Collection[str],
    opening_length: int | None,
    seed: int,
) -> Schedule:
    """Schedule the games round by round, so that an interrupted tournament has treated all pairs equally.

    Args:
        names: The names of the entrants.
        pairs: `[K, 2]` indices into `names`.
        games_per_pair: The number of rounds. Colours alternate between rounds.
        deterministic_names: The entrants whose games repeat.
        opening_length: The number of random plies in every game. With None, only games between two deterministic
            entrants get an opening.
        seed: Seed of the tournament.

    Returns:
        The schedule.
    """
    pairs = np.array([sorted(pair, key=names.__getitem__) for pair in pairs.tolist()], np.int64).reshape(-1, 2)
    pair_seeds = [derive_seed(seed, "pair", names[first], names[second]) for first, second in pairs.tolist()]
    rounds, pair_indices = np.divmod(np.arange(games_per_pair * len(pairs)), len(pairs))
    pair_keys = np.array(pair_seeds, np.uint64)[pair_indices]
    is_swapped = (rounds + (pair_keys & np.uint64(1)).astype(np.int64)) % 2
    players = np.where(is_swapped[:, None], pairs[pair_indices, ::-1], pairs[pair_indices])
    if opening_length is None:
        is_deterministic = np.array([name in deterministic_names for name in names])
        has_opening = is_deterministic[players[:, 0]] & is_deterministic[players[:, 1]]
    else:
        has_opening = np.full(len(players), opening_length > 0)
    openings = sample_distinct_openings((games_per_pair + 1) // 2, opening_length if has_opening.any() else 0, seed)
    return Schedule(players, rounds, generate_bits_batch(pair_keys, rounds), has_opening, openings)
