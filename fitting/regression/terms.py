"""Properties of a table of terms, which has a row for each unit and is indexed by participant and condition."""

import numpy as np
import pandas as pd

from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Floats

_MIN_RESIDUAL_COUNT = 2


def validate_identifiability(terms: pd.DataFrame) -> None:
    """Raise `InputError` unless every coefficient of `terms` is determined, even without any one participant."""
    for term_name, values in terms.items():
        if not np.isfinite(values).all():
            raise InputError(f"the term {term_name} is not finite for every participant")
    participants = terms.index.get_level_values("participant")
    if len(terms) < terms.shape[1] + 1 + _MIN_RESIDUAL_COUNT:
        raise InputError(f"the formulas have {terms.shape[1]} terms, which is too many for {len(terms)} fits")
    columns = normalise_columns(np.c_[np.ones(len(terms)), terms])
    for count, name in enumerate(terms, start=2):
        if np.linalg.matrix_rank(columns[:, :count]) < count:
            raise InputError(f"the term {name} is constant or a combination of the earlier terms, so omit one of them")
    basis, _ = np.linalg.qr(columns)
    for participant, rows in pd.DataFrame(basis).groupby(participants):
        if np.isclose(np.linalg.norm(rows, 2), 1):
            raise InputError(
                f"a term depends on participant {participant!r} alone. Each group needs at least two participants"
            )


def find_within_terms(terms: pd.DataFrame) -> list[str]:
    """Return the columns of `terms` that differ between the conditions of some participant."""
    return terms.columns[(terms.groupby(level="participant").nunique() > 1).any()].tolist()


def normalise_columns(columns: Floats) -> Floats:
    """Scale `[U, n]` `columns` to unit length, so that their numerical rank does not depend on their units."""
    return columns / np.linalg.norm(columns, axis=0).clip(np.finfo(float).tiny)
