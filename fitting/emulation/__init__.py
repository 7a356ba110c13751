"""Networks that emulate a model's move probabilities, so that its likelihood is cheap.

See `docs/methods/emulators.md`.
"""

from fitting.emulation.domain import Domain
from fitting.emulation.emulator import Emulator
from fitting.emulation.likelihood import EmulatedLikelihood
from fitting.emulation.packaged import iterate_packaged_emulators
from fitting.emulation.prediction import MovePredictor

__all__ = [
    "Domain",
    "EmulatedLikelihood",
    "Emulator",
    "MovePredictor",
    "iterate_packaged_emulators",
]
