"""One fit, from which policies are built."""

import contextlib
import dataclasses
import json
import math
from collections.abc import Iterator

from fitting.data.trials import ParticipantCondition
from fitting.models.distributions import GaussianDistribution
from fitting.models.draws import Draws
from fitting.models.model import Model
from fourinarow_env import InputError, Policy


@dataclasses.dataclass(frozen=True)
class FittedRow:
    """One fit.

    Attributes:
        location: Source location for error messages, such as "fits.csv, line 3".
        unit: The participant and condition.
        fold: The held-out fold, or None for a fit to all moves.
        model: The fitted model.
        values: The value of every parameter, by name.
        posterior: The JSON in the `posterior` column of `fits.csv`, or "" for a fit without a prior.
        draws: The posterior draws, if the fit has any and they are available.
        search_evidence: The log Bayes factor for search against none, or NaN.
        r_hat: The largest R-hat of the chains, or NaN.
        is_joint: Whether the fit is part of a population's joint posterior.
    """

    location: str
    unit: ParticipantCondition
    fold: int | None
    model: Model
    values: dict[str, float]
    posterior: str = ""
    draws: Draws | None = None
    search_evidence: float = math.nan
    r_hat: float = math.nan
    is_joint: bool = False

    @property
    def has_posterior(self) -> bool:
        """Whether `get_posterior` and `sample_policies` are available."""
        return bool(self.draws or self.posterior)

    def build_policy(self) -> Policy:
        """Return the model's policy at the fitted values."""
        return self.model.build(self.values)

    def get_posterior(self) -> Draws | GaussianDistribution | None:
        """Return the draws, or else the Gaussian posterior, or None if the fit has neither."""
        if self.draws or not self.posterior:
            return self.draws
        distribution, _ = self._parse_posterior()
        return distribution

    def sample_policies(self, count: int, seed: int) -> list[Policy]:
        """Return the policies of `count` parameter vectors, sampled from the posterior with `seed`."""
        if self.draws:
            return [self.model.build({**self.values, **draw}) for draw in self.draws.select_evenly(count)]
        distribution, ties = self._parse_posterior()
        policies = []
        for sample in distribution.sample_parameters(count, seed):
            tied_values = {name: sample.get(target, self.values[name]) for name, target in ties.items()}
            policies.append(self.model.build({**self.values, **sample, **tied_values}))
        return policies

    @contextlib.contextmanager
    def add_row_context(self) -> Iterator[None]:
        """Prefix `location` to the message of any `InputError` that the block raises."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.location}: {error}") from None

    def _parse_posterior(self) -> tuple[GaussianDistribution, dict[str, str]]:
        """Return the distribution, and for each tied parameter the name of the parameter that it equals."""
        parameters = {parameter.name: parameter for parameter in self.model.parameters}
        try:
            entries = json.loads(self.posterior)
            ties = {name: entry for name, entry in entries.items() if isinstance(entry, str)}
            ranges = {name: entry for name, entry in entries.items() if name not in ties}
            return GaussianDistribution.from_ranges([parameters[name] for name in ranges], ranges), ties
        except ValueError, TypeError, KeyError, AttributeError:
            raise InputError(
                f"{self.location}: posterior is not in the format that a fit of {self.model.name} writes"
            ) from None
