"""A model: a family of policies with named, bounded parameters."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np

from agents.user_code import make_policy_builder
from fourinarow_env import InputError
from fourinarow_env.policies.learning import History, get_policy_after
from fourinarow_env.policies.sampling import validate_policy
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.errors import validate_choices, validate_number

_BOUND_TOLERANCE = 0.01  # fraction of the range, on the parameter's own scale


class ParameterValues(Protocol):
    """Parameter values by name, such as a dict or a row of `fits.csv`."""

    def __getitem__(self, name: str, /) -> Any: ...


@dataclasses.dataclass(frozen=True)
class Parameter:
    """A real-valued parameter of a model.

    Attributes:
        name: The keyword under which the policy receives it.
        lower: The lower bound.
        upper: The upper bound.
        plausible: The range that the search explores first. By default, the bounds.
        start: The initial value. By default, the middle of the plausible range.
        affordable: The range in which evaluations are cheap. The search converges there before it tries the rest.
        log: Whether to search on a log scale, for a positive parameter whose ratios matter more than its differences.

    Raises:
        InputError: A bound is not finite, or a range is empty or outside the bounds.
    """

    name: str
    lower: float
    upper: float
    _: dataclasses.KW_ONLY
    plausible: tuple[float, float] | None = None
    start: float | None = None
    affordable: tuple[float, float] | None = None
    log: bool = False

    def __post_init__(self) -> None:
        lower = validate_number(f"the lower bound of {self.name}", self.lower)
        upper = validate_number(f"the upper bound of {self.name}", self.upper)
        if not (math.isfinite(upper - lower) and lower < upper):
            raise InputError(f"{self.name} needs finite bounds with lower below upper, not {lower:g} and {upper:g}")
        if self.log and lower <= 0:
            raise InputError(f"{self.name} has log=True, so its lower bound must be above 0, not {lower:g}")
        self._validate_range("plausible", self.plausible)
        self._validate_range("affordable", self.affordable)

    def to_search(self, value: float) -> float:
        """Convert `value` to the search coordinate, in which the plausible range is -1 to 1."""
        transform = math.log if self.log else float
        low, high = map(transform, self._plausible_range)
        return 2 * (transform(value) - low) / (high - low) - 1

    def from_search(self, coordinate: float) -> float:
        """Convert a search `coordinate` to a value, clipped to the bounds."""
        return float(min(max(self.unbounded_from_search(coordinate), self.lower), self.upper))

    def unbounded_from_search(self, coordinate: float) -> float:
        """Convert a search `coordinate` to a value, which may be outside the bounds."""
        low, high = self._plausible_range
        fraction = (coordinate + 1) / 2
        if self.log:
            return float(low * (high / low) ** fraction)
        return float(low + (high - low) * fraction)

    def to_search_array(self, values: Floats) -> Floats:
        """Apply `to_search` to each of `values`."""
        transform = np.log if self.log else np.asarray
        low, high = transform(self._plausible_range)
        return 2 * (transform(values) - low) / (high - low) - 1

    def from_search_array(self, coordinates: Floats) -> Floats:
        """Apply `from_search` to each of `coordinates`."""
        low, high = self._plausible_range
        fractions = (coordinates + 1) / 2
        values = low * (high / low) ** fractions if self.log else low + (high - low) * fractions
        return values.clip(self.lower, self.upper)

    def is_on_bound(self, value: float) -> bool:
        """Return whether `value` is within 1% of the range from either bound."""
        lower = self.to_search(self.lower)
        upper = self.to_search(self.upper)
        coordinate = self.to_search(value)
        return min(coordinate - lower, upper - coordinate) <= _BOUND_TOLERANCE * (upper - lower)

    @property
    def _plausible_range(self) -> tuple[float, float]:
        return self.plausible or (self.lower, self.upper)

    def _validate_range(self, field_name: str, bounds: tuple[float, float] | None) -> None:
        if not bounds:
            return
        description = f"each {field_name} bound of {self.name}"
        low, high = (validate_number(description, bound, self.lower, self.upper) for bound in bounds)
        if low >= high:
            raise InputError(f"the {field_name} range of {self.name} must be increasing, not from {low:g} to {high:g}")


@dataclasses.dataclass(frozen=True)
class Model:
    """A family of policies that can be fitted.

    Attributes:
        name: The value of the column `model` in results.
        policy: Takes the parameters by name. It is a policy class, a function that returns a policy or a learner, or
            a plain function `(board, rng, **parameters) -> square`.
        parameters: Every parameter, including the fixed ones.
        fixed: The parameters that are not fitted. Each has a value, or the name of a parameter to which it is tied.
        other_starts: Additional initial points, for a likelihood with several local maxima. Each overrides some
            initial values.
        leaps: Perturbations to try on the best point so far, for a plateau on which the gradient is 0.
        cost: Estimates from the parameters how many times longer than usual an evaluation takes. The search uses
            fewer evaluations where they are expensive. It is a formula and not a timing, so that fits are reproducible.

    Raises:
        InputError: A name is unknown or repeated, a tie does not lead to a value, or an initial value is out of bounds.
    """

    name: str
    policy: Callable[..., Any]
    parameters: Sequence[Parameter]
    fixed: Mapping[str, float | str] = dataclasses.field(default_factory=dict)
    other_starts: Sequence[Mapping[str, float]] = ()
    leaps: Sequence[Mapping[str, float]] = ()
    cost: Callable[[Mapping[str, float]], float] = lambda values: 1.0

    def __post_init__(self) -> None:
        if not callable(self.policy):
            raise InputError(f"policy must be a class or function that takes the parameters, not {self.policy!r}")
        names = self.parameter_names
        if len(set(names)) < len(names):
            raise InputError(f"the model {self.name!r} lists a parameter twice: {', '.join(names)}")
        for values in (self.fixed, *self.other_starts, *self.leaps):
            validate_choices("parameter", values, names)
        fixed = {name: self._validate_fixed_value(name, value) for name, value in self.fixed.items()}
        object.__setattr__(self, "fixed", fixed)
        for start, parameter in itertools.product(self.get_starts(), self.free):
            validate_number(f"the start of {parameter.name}", start[parameter.name], parameter.lower, parameter.upper)

    @property
    def parameter_names(self) -> list[str]:
        """The names of all parameters."""
        return [parameter.name for parameter in self.parameters]

    @property
    def free(self) -> list[Parameter]:
        """The parameters that are fitted."""
        return [parameter for parameter in self.parameters if parameter.name not in self.fixed]

    @property
    def search_bounds(self) -> Floats:
        """The `[2, D]` lower and upper bounds of the free parameters, in search coordinates."""
        return get_search_bounds(self.free)

    def encode_values(self, values: ParameterValues) -> Floats:
        """Return the `[D]` search coordinates of the free parameters in `values`."""
        return np.array([parameter.to_search(values[parameter.name]) for parameter in self.free])

    def decode_points(self, points: Floats) -> dict[str, Floats]:
        """Return `[...]` values of every parameter for `[..., D]` `points` in search coordinates, clipped to bounds."""
        free_values: dict[str, Any] = {
            parameter.name: parameter.from_search_array(points[..., index]) for index, parameter in enumerate(self.free)
        }
        values = self.complete_values(free_values)
        return {name: np.full(points.shape[:-1], value, np.float64) for name, value in values.items()}

    def decode_point(self, point: Floats) -> dict[str, float]:
        """Return the value of every parameter for one `[D]` `point` in search coordinates, clipped to bounds."""
        return self.complete_values({name: float(value) for name, value in self.decode_points(point).items()})

    def fix(self, /, **values: float | str) -> Self:
        """Fix or tie some parameters.

        Args:
            **values: For each parameter, the name of another to tie it to, or a value. The value may be outside the
                bounds if the policy accepts it.

        Returns:
            The restricted model, under the same name.

        Raises:
            InputError: A name is unknown, or a tie does not lead to a value.
        """
        return dataclasses.replace(self, fixed={**self.fixed, **values})

    def vary(
        self,
        name: str,
        *,
        policy: Callable[..., Any] | None = None,
        add: Sequence[Parameter] = (),
        remove: Collection[str] = (),
    ) -> Self:
        """Derive a model that keeps the bounds and initial points of this one's remaining parameters.

        Args:
            name: The name of the new model.
            policy: Its policy, by default this model's.
            add: Parameters to add.
            remove: Names of parameters to remove.

        Returns:
            The new model.

        Raises:
            InputError: A name in `remove` is unknown, or one in `add` exists already.
        """
        validate_choices("parameter", remove, self.parameter_names)

        def drop_removed[Value](values: Mapping[str, Value]) -> dict[str, Value]:
            return {key: value for key, value in values.items() if key not in remove}

        remaining_parameters = [parameter for parameter in self.parameters if parameter.name not in remove]
        return dataclasses.replace(
            self,
            name=name,
            policy=policy or self.policy,
            parameters=(*remaining_parameters, *add),
            fixed=drop_removed(self.fixed),
            other_starts=[drop_removed(start) for start in self.other_starts],
            leaps=[drop_removed(leap) for leap in self.leaps],
        )

    def complete_values(self, free_values: Mapping[str, float]) -> dict[str, float]:
        """Return the value of every parameter, given `free_values`, with fixed values and ties applied."""
        values: dict[str, Any] = {**free_values, **self.fixed}
        return {
            name: values[values[name]] if isinstance(values[name], str) else values[name]
            for name in self.parameter_names
        }

    def start(self) -> dict[str, float]:
        """Return the initial value of every parameter."""
        initial_values = {
            parameter.name: parameter.from_search(0) if parameter.start is None else parameter.start
            for parameter in self.parameters
        }
        return self.complete_values(initial_values)

    def get_starts(self) -> list[dict[str, float]]:
        """Return every initial point: `start()`, and then one for each of `other_starts`."""
        return [self.complete_values({**self.start(), **overrides}) for overrides in ({}, *self.other_starts)]

    def build(self, values: ParameterValues) -> Any:
        """Build the policy or the learner at some parameter values.

        Args:
            values: The value of every parameter, as a dict or a row of `fits.csv`.

        Returns:
            What `policy` returns, or for a plain function, a policy that calls it.

        Raises:
            InputError: The policy rejects a value, or the result is neither a policy nor a learner.
        """
        build_policy = make_policy_builder(self.policy)
        player = build_policy(**{name: float(values[name]) for name in self.parameter_names})
        validate_policy(get_policy_after(player, History()))
        return player

    def _validate_fixed_value(self, name: str, value: float | str) -> float | str:
        if not isinstance(value, str):
            return validate_number(name, value)
        if value not in self.parameter_names or isinstance(self.fixed.get(value), str):
            raise InputError(f"{name} must be a number, or another parameter that is not tied itself, not {value!r}")
        return value


def get_search_bounds(parameters: Sequence[Parameter]) -> Floats:
    """Return the `[2, D]` lower and upper bounds of `parameters`, in search coordinates."""
    return np.transpose(
        [[parameter.to_search(parameter.lower), parameter.to_search(parameter.upper)] for parameter in parameters]
    )
