"""Finding models by name."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from agents.network import load_network
from agents.network.torch_module import TorchPolicy
from agents.registry import AGENTS
from agents.specs import parse_assignments
from agents.user_code import import_attribute
from fitting.models.definitions import BUILTIN_MODELS, MAIN, make_network_model
from fitting.models.model import Model
from fourinarow_env import InputError

_MAIN_AGENT_NAME = "cognitive"


class CatalogueEntry(NamedTuple):
    """A built-in model, with the kind and the description from its agent's record."""

    kind: str
    description: str
    model: Model


def _make_entry(model: Model) -> CatalogueEntry:
    record = AGENTS.get(_MAIN_AGENT_NAME if model is MAIN else model.name)
    if record is None:
        raise LookupError(f"the model {model.name!r} needs a record of that name in agents.registry.AGENTS")
    return CatalogueEntry(record.kind, record.description, model)


CATALOGUE = {model.name: _make_entry(model) for model in BUILTIN_MODELS}
BUILTIN_PARAMETER_NAMES = tuple(dict.fromkeys(name for model in BUILTIN_MODELS for name in model.parameter_names))


def list_models() -> pd.DataFrame:
    """Return one row per built-in model, with the columns `model`, `kind`, `about` and `parameters` (the free ones)."""
    return pd.DataFrame(
        {
            "model": name,
            "kind": entry.kind,
            "about": entry.description,
            "parameters": " ".join(parameter.name for parameter in entry.model.free),
        }
        for name, entry in CATALOGUE.items()
    )


def find_builtin_model(name: str) -> Model | None:
    """Return the built-in model for a `name` of the form NAME[:parameter=value,...], or None. This imports nothing."""
    base_name, separator, assignments = name.partition(":")
    if base_name.casefold() not in CATALOGUE or (separator and "=" not in assignments):
        return None
    model = CATALOGUE[base_name.casefold()].model
    if not separator:
        return model
    return dataclasses.replace(model.fix(**parse_assignments(assignments)), name=name)


def find_model(model: Model | str) -> Model:
    """Resolve a model.

    Args:
        model: A `Model`, the name of a built-in one with optional fixed values, the path of a network's `.npz`
            file, or `module:attribute`. The last form imports the module, and so runs it. Its attribute may also be
            a policy from `agents.from_torch` or `agents.from_sb3`, whose temperature is then fitted.

    Returns:
        The model.

    Raises:
        InputError: `model` denotes no model.
    """
    candidate: object = model
    if isinstance(model, str):
        if builtin_model := find_builtin_model(model):
            return builtin_model
        if model.lower().endswith(".npz"):
            network = load_network(model)
            return make_network_model(model, network.with_parameters, network.weights.trait_count)
        if model == _MAIN_AGENT_NAME:
            raise InputError(f"the model of the agent {model!r} is {MAIN.name!r}")
        if model in AGENTS:
            raise InputError(f"{model!r} is an agent that cannot be fitted. To list the models, run: fourinarow models")
        if ":" not in model:
            raise InputError(f"unknown model {model!r}; choose from {', '.join(CATALOGUE)} (see: fourinarow models)")
        candidate = import_attribute(model)
        if isinstance(candidate, TorchPolicy):
            return make_network_model(model, candidate.with_parameters, trait_count=0)
    if not isinstance(candidate, Model):
        raise InputError(f"{model!r} is not a fitting.Model, nor a network from agents.from_torch or agents.from_sb3")
    return candidate


def find_models(specs: Model | str | Sequence[Model | str]) -> list[Model]:
    """Resolve one or several models.

    Args:
        specs: Anything that `find_model` accepts, or a sequence of those. "all" denotes every built-in model.

    Returns:
        The distinct models.

    Raises:
        InputError: A spec denotes no model, two models share a name, or there is none.
    """
    if isinstance(specs, str) or not isinstance(specs, Sequence):
        specs = [specs]
    models_by_name: dict[str, Model] = {}
    for spec in specs:
        for model in BUILTIN_MODELS if spec == "all" else [find_model(spec)]:
            if models_by_name.setdefault(model.name, model) != model:
                raise InputError(f"two different models are named {model.name!r}")
    if not models_by_name:
        raise InputError(f"model must name at least one model, not {specs!r}")
    return list(models_by_name.values())
