"""The emulated move distributions of many players at once."""

from collections.abc import Mapping

import numpy as np

from agents.cognitive.kernel.stages import STAGE_BY_STONE_COUNT, STAGE_COUNT
from fitting.emulation.emulator import Emulator
from fitting.emulation.mixture import split_mixture
from fourinarow_env.rules import SQUARE_COUNT, count_stones, legal_mask
from fourinarow_env.runtime.array_types import Boards, Float32s, Floats

_MIN_RELATIVE_LOGIT = -60  # keeps `exp` within the normal range of single precision


class MovePredictor:
    """Predicts the moves of S players of a model that is in an emulator's domain, or is a mixture over it.

    Args:
        emulator: The emulator.
        values: `[S]` values of each of the model's parameters, within their bounds.
    """

    def __init__(self, emulator: Emulator, values: Mapping[str, Floats]) -> None:
        self._emulator = emulator
        self._player_count = len(next(iter(values.values())))
        mixture_names = emulator.domain.get_mixture_names(values)
        self._components_by_stage = [
            [
                (component.weights.astype(np.float32), *emulator.embed_values(component.values))
                for component in split_mixture(values, mixture_names, stage)
            ]
            for stage in range(STAGE_COUNT)
        ]

    def predict_moves(self, boards: Boards) -> Float32s:
        """Return the `[N, 36, S]` probabilities of the squares of `[N, 2]` `boards`."""
        square_embeddings = self._emulator.embed_boards(boards)
        stages = STAGE_BY_STONE_COUNT[count_stones(boards)]
        probabilities = np.zeros((len(boards), SQUARE_COUNT, self._player_count), np.float32)
        for row, is_legal in enumerate(legal_mask(boards)):
            for weights, player_embeddings, lapse_rates in self._components_by_stage[stages[row]]:
                logits = square_embeddings[row, is_legal] @ player_embeddings.T
                odds = np.exp((logits - logits.max(axis=0)).clip(_MIN_RELATIVE_LOGIT))
                odds *= weights * (1 - lapse_rates) / odds.sum(axis=0)
                probabilities[row, is_legal] += odds + weights * lapse_rates / len(odds)
        return probabilities
