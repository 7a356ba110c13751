"""The emulators that are installed with the package."""

import functools
from collections.abc import Iterator

from agents.pretrained.package_data import DATA_DIRECTORY
from fitting.emulation.emulator import Emulator

_MODEL_NAMES = ("main", "extended")


def iterate_packaged_emulators() -> Iterator[Emulator]:
    """Yield each packaged emulator, which is loaded when it is first needed."""
    return map(_load_packaged_emulator, _MODEL_NAMES)


@functools.cache
def _load_packaged_emulator(model_name: str) -> Emulator:
    return Emulator.load(DATA_DIRECTORY / f"emulator_{model_name}.npz")
