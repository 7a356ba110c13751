"""The emulated log-likelihood of observed moves, for a batch of parameter points."""

import copy
import math
from collections.abc import Mapping
from typing import Self

import numpy as np

from agents.cognitive.kernel.stages import STAGE_BY_STONE_COUNT, STAGE_COUNT
from fitting.data.trials import Trials
from fitting.emulation.emulator import Emulator
from fitting.emulation.mixture import has_stages, split_mixture
from fitting.emulation.softmax_kernel import POINTS_PER_BLOCK, ROWS_PER_BLOCK, fill_probabilities
from fitting.models.model import Model
from fourinarow_env.rules import count_stones, legal_mask
from fourinarow_env.runtime.array_types import Float32s, Floats

_MOVES_PER_ENCODING = 1024  # bounds the memory for the embeddings of occupied squares
_POINTS_PER_BATCH = 256  # the network's activations then fit in the CPU's cache


class EmulatedLikelihood:
    """The likelihood of N moves by U units, under a model that is within the emulator's domain or a mixture over it.

    Args:
        emulator: The emulator.
        model: The model, with D free parameters.
        *unit_trials: The moves of each unit, of which there is at least one.

    Attributes:
        model: The model.
        move_count: N.
        move_starts: `[U]` index of each unit's first move.
    """

    def __init__(self, emulator: Emulator, model: Model, *unit_trials: Trials) -> None:
        move_counts = [len(trials) for trials in unit_trials]
        boards = np.concatenate([trials.boards for trials in unit_trials])
        moves = np.concatenate([trials.moves for trials in unit_trials])
        self.model = model
        self.move_count = len(moves)
        self.move_starts = np.cumsum([0, *move_counts[:-1]])
        self._emulator = emulator
        self._mixture_names = emulator.domain.get_mixture_names(model.parameter_names)
        self._unit_indices = np.arange(len(unit_trials)).repeat(move_counts)
        # The moves of a group have the same parameters. A group is one unit in one stage, if the stages differ.
        self._stage_count = 1
        self._group_indices = self._unit_indices
        if has_stages(self._mixture_names):
            self._stage_count = STAGE_COUNT
            self._group_indices = STAGE_BY_STONE_COUNT[count_stones(boards)] * len(unit_trials) + self._unit_indices
        is_alternative = legal_mask(boards)
        is_alternative[np.arange(len(moves)), moves] = False
        # The alternatives to move `i` are the rows from `_row_starts[i]` to `_row_starts[i + 1]`.
        self._row_starts = np.concatenate([[0], is_alternative.sum(axis=1).cumsum()])
        blocks = []
        for start in range(0, len(moves), _MOVES_PER_ENCODING):
            batch = slice(start, start + _MOVES_PER_ENCODING)
            embeddings = emulator.embed_boards(boards[batch])
            observed_embeddings = embeddings[np.arange(len(embeddings)), moves[batch]]
            blocks.append((embeddings - observed_embeddings[:, None])[is_alternative[batch]])
        padding = np.zeros((ROWS_PER_BLOCK, blocks[0].shape[1]), np.float32)
        self._relative_embeddings = np.concatenate([*blocks, padding])

    def with_model(self, model: Model) -> Self:
        """Return the likelihood of the same moves under another `model` in the domain, without encoding them again."""
        likelihood = copy.copy(self)
        likelihood.model = model
        return likelihood

    def compute_totals(self, points: Floats) -> Floats:
        """Return the `[S]` log-likelihoods of all moves at `[S, D]` `points` in search coordinates."""
        unit_points = points[:, None].repeat(len(self.move_starts), axis=1)
        batches = np.array_split(unit_points, math.ceil(len(points) / _POINTS_PER_BATCH))
        return np.concatenate([self.compute_unit_totals(batch).sum(axis=1) for batch in batches])

    def compute_unit_totals(self, points: Floats) -> Floats:
        """Return the `[S, U]` log-likelihoods of each unit at its own `[S, U, D]` `points`."""
        return np.add.reduceat(self.compute_log_probs(points), self.move_starts, dtype=np.float64).T

    def compute_log_probs(self, points: Floats) -> Float32s:
        """Return the `[N, S]` log-probabilities of the moves at `[S, U, D]` `points`, clipped to the bounds."""
        point_count = len(points)
        padded_indices = np.arange(math.ceil(point_count / POINTS_PER_BLOCK) * POINTS_PER_BLOCK) % point_count
        values = self.model.decode_points(points[padded_indices].swapaxes(0, 1))
        compute_probabilities = self._mix_probabilities if self._mixture_names else self._compute_probabilities
        return np.log(compute_probabilities(values)[:, :point_count])

    def _mix_probabilities(self, values: Mapping[str, Floats]) -> Float32s:
        """Return `[N, S]` probabilities for `[U, S]` `values` of each parameter, including the mixture parameters."""
        components_by_stage = [split_mixture(values, self._mixture_names, stage) for stage in range(self._stage_count)]
        terms = []
        for stage_components in zip(*components_by_stage, strict=True):
            weights, first_values = stage_components[0]
            group_values = {
                name: np.concatenate([component.values[name] for component in stage_components])
                for name in first_values
            }
            terms.append(self._compute_probabilities(group_values) * weights.astype(np.float32)[self._unit_indices])
        return sum(terms[1:], terms[0])

    def _compute_probabilities(self, values: Mapping[str, Floats]) -> Float32s:
        """Return `[N, S]` probabilities for `[groups, S]` emulated `values`. S is a whole number of blocks."""
        embeddings, lapse_rates = self._emulator.embed_values({name: array.ravel() for name, array in values.items()})
        lapse_rates = lapse_rates.reshape(self._stage_count * len(self.move_starts), -1, POINTS_PER_BLOCK)
        embeddings = np.ascontiguousarray(embeddings.reshape(*lapse_rates.shape, -1).mT)
        probabilities = np.empty((self.move_count, *lapse_rates.shape[1:]), np.float32)
        fill_probabilities(
            self._relative_embeddings, self._row_starts, self._group_indices, embeddings, lapse_rates, probabilities
        )
        return probabilities.reshape(self.move_count, -1)
