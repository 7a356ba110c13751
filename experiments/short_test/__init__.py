"""A short test of planning: one move on each of a few informative boards. See `docs/guides/short_test.md`."""

from experiments.short_test.design import select_boards
from experiments.short_test.simulation import simulate_moves
from experiments.short_test.validation import measure_recovery, summarise_recovery

__all__ = ["measure_recovery", "select_boards", "simulate_moves", "summarise_recovery"]
