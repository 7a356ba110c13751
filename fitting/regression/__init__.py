"""Regression of a population's parameters on conditions and covariates."""

from fitting.regression.design import Design
from fitting.regression.formulas import ALL_PARAMETERS, make_design
from fitting.regression.predictors import make_predictor_blocks
from fitting.regression.terms import validate_identifiability

__all__ = [
    "ALL_PARAMETERS",
    "Design",
    "make_design",
    "make_predictor_blocks",
    "validate_identifiability",
]
