"""A compact set of training moves, which recognises them under any id, condition, order or symmetry of the board.

A **sketch** holds a truncated hash of each board and move after the opening, where different games rarely coincide.
Like a Bloom filter, it has a small false positive rate. Its size is bounded: a larger training set gets shorter hashes,
and beyond that only a sample of its moves is stored, selected by their hashes.

The hash function and the text form are stored in users' files. A change to either needs another `PREFIX`.
"""

import base64
import dataclasses
import math
import re
import zlib
from typing import Self

import numpy as np

from fitting.data.set_boards import is_on_shared_board
from fitting.data.trials import Trials
from fourinarow_env import InputError
from fourinarow_env.rules import count_stones
from fourinarow_env.rules.symmetry import SYMMETRY_PERMUTATIONS, apply_symmetries
from fourinarow_env.runtime.array_types import Bools, Seeds
from fourinarow_env.runtime.rng import generate_bits_batch

PREFIX = "sketch1"

_MIN_STONE_COUNT = 12  # from here on, under 1% of the moves in the published experiments occur twice
_SIZE_BITS = 8 * 22_000  # in Base64, this fits in the 32,767 characters of a spreadsheet cell
_MIN_BITS_PER_MOVE = 9
_MAX_BITS_PER_MOVE = 22
_OVERHEAD_BITS_PER_MOVE = 2  # the other bits determine the false positive rate
_SAMPLING_SHIFT = 40  # sampling uses the high bits of a hash
_VALUE_DTYPE = np.dtype("<u8")
_MAX_DECOMPRESSED_BYTES = _SIZE_BITS * _VALUE_DTYPE.itemsize
_TEXT_PATTERN = re.compile(rf"{PREFIX}_(?P<modulus>[1-9]\d{{0,17}})_(?P<interval>[1-9]\d{{0,8}})_(?P<data>\S+)")


def select_distinctive_moves(trials: Trials) -> Bools:
    """Return the `[N]` mask of the `trials` that are late enough in their games to be in a sketch."""
    return count_stones(trials.boards) >= _MIN_STONE_COUNT


def hash_moves(trials: Trials) -> Seeds:
    """Return `[N]` 64-bit hashes of the boards and moves of `trials`, which are equal for symmetric images."""
    images = apply_symmetries(trials.boards)
    image_hashes = []
    for symmetry_index, permutation in enumerate(SYMMETRY_PERMUTATIONS):
        black, white = images[:, symmetry_index].T.copy()
        board_hashes = generate_bits_batch(black.astype(np.uint64), white)
        image_hashes.append(generate_bits_batch(board_hashes, permutation[trials.moves]))
    return np.minimum.reduce(image_hashes)


@dataclasses.dataclass(frozen=True, eq=False)
class MoveSketch:
    """An approximate set of moves.

    Attributes:
        values: The sorted, distinct remainders of the sampled hashes.
        modulus: The divisor of the hashes.
        sampling_interval: One hash in this many is sampled.
    """

    values: Seeds
    modulus: int
    sampling_interval: int

    @classmethod
    def from_trials(cls, trials: Trials) -> Self:
        """Return the sketch of the distinctive moves in `trials`, except on set boards, where others repeat them."""
        distinctive_trials = trials[select_distinctive_moves(trials)]
        hashes = np.unique(hash_moves(distinctive_trials[~is_on_shared_board(distinctive_trials)]))
        sampling_interval = max(1, math.ceil(len(hashes) * _MIN_BITS_PER_MOVE / _SIZE_BITS))
        hashes = hashes[_is_sampled(hashes, sampling_interval)]
        hash_count = max(1, len(hashes))
        bits_per_move = min(_SIZE_BITS / hash_count, _MAX_BITS_PER_MOVE)
        modulus = hash_count * int(2 ** (bits_per_move - _OVERHEAD_BITS_PER_MOVE))
        return cls(np.unique(hashes % np.uint64(modulus)), modulus, sampling_interval)

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Parse the result of `to_text`, or raise `InputError` if `text` is corrupt."""
        corruption_error = InputError(f"the stored sketch of training moves is corrupt: {text:.40}...")
        fields = _TEXT_PATTERN.fullmatch(text)
        if fields is None:
            raise corruption_error
        decompressor = zlib.decompressobj()
        try:
            content = decompressor.decompress(base64.b64decode(fields["data"]), _MAX_DECOMPRESSED_BYTES)
            byte_planes = np.frombuffer(content, np.uint8).reshape(_VALUE_DTYPE.itemsize, -1)
        except ValueError, zlib.error:
            raise corruption_error from None
        if not decompressor.eof:
            raise corruption_error
        differences = np.frombuffer(byte_planes.T.tobytes(), _VALUE_DTYPE)
        return cls(np.cumsum(differences, dtype=np.uint64), int(fields["modulus"]), int(fields["interval"]))

    def to_text(self) -> str:
        """Return the sketch as ASCII text without whitespace."""
        differences = np.diff(self.values, prepend=np.uint64(0)).astype(_VALUE_DTYPE)
        # Grouping the bytes by significance puts the zeros together, where they compress.
        byte_planes = differences.view(np.uint8).reshape(-1, _VALUE_DTYPE.itemsize).T
        data = base64.b64encode(zlib.compress(byte_planes.tobytes())).decode()
        return f"{PREFIX}_{self.modulus}_{self.sampling_interval}_{data}"

    @property
    def false_positive_rate(self) -> float:
        """The probability that the sketch contains a sampled hash that was not added to it."""
        return len(self.values) / self.modulus

    def is_sampled(self, hashes: Seeds) -> Bools:
        """Return the `[N]` mask of the `hashes` that the sketch would contain if they had been added."""
        return _is_sampled(hashes, self.sampling_interval)

    def contains(self, hashes: Seeds) -> Bools:
        """Return the `[N]` mask of the sampled `hashes` that are in the sketch."""
        return np.isin(hashes % np.uint64(self.modulus), self.values)


def _is_sampled(hashes: Seeds, sampling_interval: int) -> Bools:
    return (hashes >> np.uint64(_SAMPLING_SHIFT)) % np.uint64(sampling_interval) == 0
