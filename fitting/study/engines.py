"""Selecting the inference engine of each model."""

import itertools
import os
from collections.abc import Mapping

from fitting.emulation import Emulator, iterate_packaged_emulators
from fitting.inference import EMULATOR_ENGINE, IBS_ENGINE, EmulatorEngine, IbsSearchEngine, InferenceEngine, Settings
from fitting.models.model import Model
from fourinarow_env import InputError
from fourinarow_env.runtime.errors import validate_choices

AUTOMATIC_ENGINE = "auto"

EmulatorSource = Emulator | str | os.PathLike[str]


def select_engines(
    models: list[Model],
    engine_name: str,
    emulator_source: EmulatorSource | None,
    settings: Settings,
    stored_engine_names: Mapping[str, str],
) -> dict[str, InferenceEngine]:
    """Select an emulator for each model that is within the domain of one, and otherwise IBS.

    Args:
        models: The models.
        engine_name: "auto", or the engine that every model must use: "ibs" or "emulator".
        emulator_source: The user's emulator or its file, which takes precedence over the packaged ones.
        settings: The budget.
        stored_engine_names: The engine of each model that the study has stored. With "auto", one that began with IBS
            continues with it.

    Returns:
        The engine of each model, by its name.

    Raises:
        InputError: The user's emulator is valid for no model, or a model that must use an emulator has none.
    """
    validate_choices("engine", [engine_name], (AUTOMATIC_ENGINE, IBS_ENGINE, EMULATOR_ENGINE))
    user_emulators = []
    if emulator_source is not None:
        if engine_name == IBS_ENGINE:
            raise InputError(f"pass an emulator or engine={IBS_ENGINE!r}, not both")
        user_emulators.append(_load_user_emulator(emulator_source, models))
    engines: dict[str, InferenceEngine] = dict.fromkeys([model.name for model in models], IbsSearchEngine(settings))
    for model in models:
        is_resumed_with_ibs = stored_engine_names.get(model.name) == IBS_ENGINE
        is_automatic = engine_name == AUTOMATIC_ENGINE and not user_emulators
        if engine_name == IBS_ENGINE or not model.free or (is_automatic and is_resumed_with_ibs):
            continue
        emulator = _find_valid_emulator(model, user_emulators)
        if emulator is not None:
            engines[model.name] = EmulatorEngine(emulator, settings)
        elif engine_name == EMULATOR_ENGINE:
            raise _make_missing_emulator_error(model)
    return engines


def find_emulator(model: Model, source: EmulatorSource | None = None) -> Emulator:
    """Return the emulator `source`, or else a packaged one, if it is valid for `model`, or raise `InputError`."""
    emulator = _find_valid_emulator(model, []) if source is None else _load_user_emulator(source, [model])
    if emulator is None:
        raise _make_missing_emulator_error(model)
    return emulator


def _find_valid_emulator(model: Model, user_emulators: list[Emulator]) -> Emulator | None:
    candidates = itertools.chain(user_emulators, iterate_packaged_emulators())
    return next((candidate for candidate in candidates if not candidate.domain.find_violation(model)), None)


def _make_missing_emulator_error(model: Model) -> InputError:
    return InputError(f"no emulator is valid for the model {model.name}. Train one with: fourinarow emulate")


def _load_user_emulator(source: EmulatorSource, models: list[Model]) -> Emulator:
    emulator = source if isinstance(source, Emulator) else Emulator.load(source)
    violations = [emulator.domain.find_violation(model) for model in models]
    if all(violations):
        description = "the emulator" if isinstance(source, Emulator) else f"the emulator {source}"
        raise InputError(f"{description} is not valid for the model {models[0].name}: {violations[0]}")
    return emulator
