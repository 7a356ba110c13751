"""What is fitted: models, their parameters, and distributions over those parameters."""

from fitting.models.catalogue import CATALOGUE, find_model, find_models, list_models
from fitting.models.definitions import MAIN
from fitting.models.distributions import GaussianDistribution
from fitting.models.draws import Draws
from fitting.models.model import Model, Parameter
from fitting.models.named_priors import make_published_ranges, make_reference_prior
from fitting.models.priors import (
    HUMANS_PRIOR,
    POPULATION_PRIOR,
    PUBLISHED_PRIOR,
    REFERENCE_PRIOR,
    PriorSource,
    read_priors,
)

__all__ = [
    "CATALOGUE",
    "HUMANS_PRIOR",
    "MAIN",
    "POPULATION_PRIOR",
    "PUBLISHED_PRIOR",
    "REFERENCE_PRIOR",
    "Draws",
    "GaussianDistribution",
    "Model",
    "Parameter",
    "PriorSource",
    "find_model",
    "find_models",
    "list_models",
    "make_published_ranges",
    "make_reference_prior",
    "read_priors",
]
