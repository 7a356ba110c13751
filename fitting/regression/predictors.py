"""Converting a design to orthogonal predictors, so that a prior on their coefficients does not depend on the coding.

A derived metric depends on every parameter. If a term were missing from one of them, the hierarchy would shrink its
effect on the metrics towards 0. Each parameter therefore gets the terms outside its own formula as nuisance predictors.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import orth

from fitting.data.trials import ParticipantCondition
from fitting.regression.design import Design
from fitting.regression.terms import find_within_terms, normalise_columns
from fourinarow_env.runtime.array_types import Floats

_RANK_TOLERANCE = 1e-8


class PredictorBlock(NamedTuple):
    """K predictors of some parameters.

    Attributes:
        names: The parameters.
        columns: `[U, K]` uncorrelated predictors, each with mean 0 and variance 1.
        is_nuisance: Whether they are outside the formula of these parameters.
    """

    names: list[str]
    columns: Floats
    is_nuisance: bool


def make_predictor_blocks(
    design: Design, units: Sequence[ParticipantCondition], names: Sequence[str]
) -> list[PredictorBlock]:
    """Return the predictors in `design` for `units`, of the parameters `names`."""
    if not design.terms_by_parameter:
        return []
    rows = list(units)
    intercept = np.ones((len(rows), 1))
    all_terms = design.terms.loc[rows]
    between_terms = all_terms.drop(columns=find_within_terms(all_terms))
    conditions = pd.get_dummies(pd.Series([unit.condition for unit in rows]), dtype=float).to_numpy()
    names_by_structure = defaultdict(list)
    for name in names:
        own_terms = tuple(design.terms_by_parameter.get(name, ()))
        names_by_structure[own_terms, name in design.shared].append(name)

    blocks = []
    for (own_terms, is_shared), block_names in names_by_structure.items():
        nuisance_columns = between_terms.to_numpy() if is_shared else np.hstack([all_terms, conditions])
        if own_terms:
            own_columns = design.terms_by_parameter[block_names[0]].loc[rows].to_numpy()
            blocks.append(PredictorBlock(block_names, _orthogonalise(own_columns, intercept), is_nuisance=False))
            covered_columns = np.hstack([intercept, own_columns])
        else:
            covered_columns = intercept if is_shared else conditions  # each condition has its own mean already
        blocks.append(PredictorBlock(block_names, _orthogonalise(nuisance_columns, covered_columns), is_nuisance=True))
    return blocks


def _orthogonalise(columns: Floats, covered_columns: Floats) -> Floats:
    """Return a basis with unit variances for the part of the span of `columns` that `covered_columns` lack."""
    covered_basis = orth(normalise_columns(covered_columns), _RANK_TOLERANCE)
    columns = normalise_columns(columns)
    vectors, singular_values, _ = np.linalg.svd(
        columns - covered_basis @ (covered_basis.T @ columns), full_matrices=False
    )
    return vectors[:, singular_values > _RANK_TOLERANCE] * np.sqrt(len(columns))
