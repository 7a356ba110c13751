"""Inference by sampling an emulated likelihood."""

from fitting.inference.sampling.engine import EMULATOR_ENGINE, EmulatorEngine

__all__ = ["EMULATOR_ENGINE", "EmulatorEngine"]
