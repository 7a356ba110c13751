"""The model and the parameter range for which an emulator is valid."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from agents.cognitive import Cognitive, Variant
from fitting.emulation.mixture import MIXTURE_PARAMETER_TARGETS, SEARCH_PROBABILITY
from fitting.models.fingerprint import hash_behaviour
from fitting.models.model import Model, Parameter
from fourinarow_env import InputError
from fourinarow_env.policies.learning import is_learner
from fourinarow_env.runtime.array_types import Float32s, Floats

_LAPSE_RATE = "lapse_rate"


class Domain(BaseModel):
    """What an emulator was trained on. The field names are stored keys.

    Attributes:
        name: The name of the model.
        parameters: All its parameters, whose bounds are the valid range.
        fixed: Its fixed and tied parameters.
        behaviour: The hash of its policy's moves.
        has_lapses: Whether `lapse_rate` is the probability of a uniformly random move. The network then models only
            the other moves, and the lapses are added exactly.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: str
    parameters: Sequence[Parameter]
    fixed: Mapping[str, float | str]
    behaviour: str
    has_lapses: bool

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Describe the whole range of `model`, or raise `InputError` if it cannot be emulated."""
        if not model.free:
            raise InputError(f"the model {model.name} has no free parameter, so it needs no emulator")
        policy = model.build(model.start())
        if is_learner(policy):
            raise InputError(f"the model {model.name} depends on earlier games, but an emulator sees only the board")
        has_lapses = (
            isinstance(policy, Cognitive)
            and any(parameter.name == _LAPSE_RATE for parameter in model.free)
            and _LAPSE_RATE not in model.fixed.values()
            and all(_passes_lapse_rate(model, values) for values in model.get_starts())
        )
        return cls(
            name=model.name,
            parameters=list(model.parameters),
            fixed=model.fixed,
            behaviour=hash_behaviour(model),
            has_lapses=has_lapses,
        )

    @property
    def free(self) -> list[Parameter]:
        """The parameters that the network receives."""
        return [parameter for parameter in self.parameters if parameter.name not in self.fixed]

    def get_mixture_names(self, parameter_names: Iterable[str]) -> list[str]:
        """Return those of `parameter_names` that the emulator lacks, and that `split_mixture` applies instead."""
        emulated_names = {parameter.name for parameter in self.parameters}
        return [name for name in parameter_names if name in MIXTURE_PARAMETER_TARGETS and name not in emulated_names]

    def find_violation(self, model: Model) -> str | None:
        """Return why some policy of `model` is neither in this domain nor a mixture of policies in it, or None."""
        mixture_names = self.get_mixture_names(model.parameter_names)
        if set(model.parameter_names) != {*mixture_names, *(parameter.name for parameter in self.parameters)}:
            return f"it is for the parameters of {self.name}"
        for name, value in self.fixed.items():
            if model.fixed.get(name) != value:
                return f"it requires {name}={value}"
        for parameter in self.free:
            low, high = _get_value_range(model, parameter.name)
            if low < parameter.lower or high > parameter.upper:
                return f"it covers {parameter.name} only from {parameter.lower:g} to {parameter.upper:g}"
        emulated_model = Model(self.name, model.policy, self.parameters, self.fixed)
        try:
            behaviour = hash_behaviour(emulated_model)
        except InputError, TypeError:  # the policy rejects the emulated values, or requires a mixture parameter
            behaviour = None
        if behaviour != self.behaviour:
            return f"the moves of its model, {self.name}, have a different hash"
        return self._find_mixture_violation(model, emulated_model, mixture_names)

    def encode_values(self, values: Mapping[str, Floats]) -> tuple[Float32s, Float32s]:
        """Convert S parameter sets to the emulator's inputs.

        Args:
            values: `[S]` values of each parameter, within its bounds.

        Returns:
            The network's `[S, D]` inputs, and the `[S]` probabilities of a uniformly random move.

        Raises:
            InputError: `values` has a mixture parameter, which the network would ignore.
        """
        if mixture_names := self.get_mixture_names(values):
            raise InputError(
                f"the emulator of {self.name} has no input for {mixture_names[0]}: use the model {self.name}"
            )
        inputs = np.stack([parameter.to_search_array(values[parameter.name]) for parameter in self.free], axis=1)
        lapse_rates = np.zeros(len(inputs))
        if self.has_lapses:
            lapse_rates = values[_LAPSE_RATE]
            inputs[:, [parameter.name == _LAPSE_RATE for parameter in self.free]] = 0
        # Bounds can be many plausible ranges away, which arcsinh compresses.
        return np.arcsinh(inputs).astype(np.float32), lapse_rates.astype(np.float32)

    def _find_mixture_violation(self, model: Model, emulated_model: Model, mixture_names: list[str]) -> str | None:
        """Return why the `mixture_names` of `model` are not a mixture over `emulated_model`, or None if they are."""
        # A component changes one parameter alone, so no other may be tied to it.
        targets = {parameter.name: parameter for parameter in self.free if parameter.name not in self.fixed.values()}
        for name in mixture_names:
            target_name = MIXTURE_PARAMETER_TARGETS[name]
            target = targets.get(target_name)
            low, high = _get_target_range(model, name)
            if target is None or low < target.lower or high > target.upper:
                return f"{name} requires it to cover {target_name} from {low:g} to {high:g}"
        if mixture_names and not _passes_mixture_parameters(model, emulated_model, mixture_names):
            return f"its policy does not pass {', '.join(mixture_names)} unchanged to agents.Variant"
        return None


def _get_target_range(model: Model, mixture_name: str) -> tuple[float, float]:
    """Return the range of the values that the parameter `mixture_name` of `model` gives to its target."""
    if mixture_name == SEARCH_PROBABILITY:
        return 1, 1
    if mixture_name == "attention_decay":
        return 0, 1
    return _get_value_range(model, mixture_name)


def _passes_mixture_parameters(model: Model, emulated_model: Model, mixture_names: list[str]) -> bool:
    """Return whether `mixture_names` set those attributes of the policy of `emulated_model`, and nothing else."""
    for values in model.get_starts():
        emulated_policy = emulated_model.build(values)
        if type(emulated_policy) not in (Cognitive, Variant):
            return False
        expected_policy = Variant(**{**vars(emulated_policy), **{name: values[name] for name in mixture_names}})
        has_fixed_budget = expected_policy.iterations or expected_policy.depth  # these override `stop_probability`
        if model.build(values) != expected_policy or (has_fixed_budget and SEARCH_PROBABILITY in mixture_names):
            return False
    return True


def _passes_lapse_rate(model: Model, values: Mapping[str, float]) -> bool:
    """Return whether the parameter `lapse_rate` sets the policy's attribute of that name, and nothing else."""
    policy = model.build(values)
    other_rate = values[_LAPSE_RATE] / 2
    return bool(model.build({**values, _LAPSE_RATE: other_rate}) == dataclasses.replace(policy, lapse_rate=other_rate))


def _get_value_range(model: Model, name: str) -> tuple[float, float]:
    value = model.fixed.get(name)
    if isinstance(value, str):
        return _get_value_range(model, value)
    if value is not None:
        return value, value
    parameter = model.parameters[model.parameter_names.index(name)]
    return parameter.lower, parameter.upper
