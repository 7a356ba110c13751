"""What a population's mean depends on, as numbers. A stored study therefore never evaluates a formula."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, Self

import pandas as pd

from fitting.data.trials import ParticipantCondition
from fitting.models.draws import UnitDesign


@dataclasses.dataclass(frozen=True, eq=False)
class Design:
    """The regressions of a study. Each table has a row for each unit, and is indexed by participant and condition.

    Attributes:
        covariates: The variables that the formulas use. One that is not numeric has a categorical dtype.
        terms: The terms of all formulas together, without the intercept.
        terms_by_parameter: The terms of each parameter that has a formula.
        shared: The parameters that have one value for each participant, in all their conditions.
    """

    covariates: pd.DataFrame = dataclasses.field(default_factory=pd.DataFrame)
    terms: pd.DataFrame = dataclasses.field(default_factory=pd.DataFrame)
    terms_by_parameter: Mapping[str, pd.DataFrame] = dataclasses.field(default_factory=dict)
    shared: Sequence[str] = ()

    @property
    def is_empty(self) -> bool:
        """Whether there is neither a formula nor a shared parameter."""
        return not self.terms_by_parameter and not self.shared

    @classmethod
    def from_unit_designs(cls, unit_designs: Mapping[ParticipantCondition, UnitDesign]) -> Self:
        """Join the rows that `get_unit_design` returned for the keys of `unit_designs`."""
        index = make_unit_index(list(unit_designs))
        rows = list(unit_designs.values())
        dtypes = {name: pd.CategoricalDtype(list(levels)) for name, levels in rows[0].levels.items()}
        return cls(
            covariates=pd.DataFrame([row.covariates for row in rows], index).astype(dtypes),
            terms=pd.DataFrame([row.terms for row in rows], index),
            terms_by_parameter={
                name: pd.DataFrame([row.terms_by_parameter[name] for row in rows], index)
                for name in rows[0].terms_by_parameter
            },
        )

    def get_unit_design(self, unit: ParticipantCondition) -> UnitDesign | None:
        """Return the row of `unit` in each table, or None if there is no formula."""
        if not self.terms_by_parameter:
            return None
        categorical_covariates = self.covariates.select_dtypes("category")
        return UnitDesign(
            covariates=_get_row(self.covariates, unit),
            levels={str(name): column.cat.categories.tolist() for name, column in categorical_covariates.items()},
            terms=_get_row(self.terms, unit),
            terms_by_parameter={name: _get_row(terms, unit) for name, terms in self.terms_by_parameter.items()},
        )

    def compute_digest(self) -> str:
        """Return a hash that changes with any term, its values or the shared parameters, but not with the row order."""
        tables = {name: terms.sort_index().to_csv() for name, terms in self.terms_by_parameter.items()}
        return hashlib.sha256(json.dumps([tables, sorted(self.shared)], sort_keys=True).encode()).hexdigest()


def make_unit_index(units: Sequence[ParticipantCondition]) -> pd.MultiIndex:
    """Return the index of a table with a row for each of `units`."""
    return pd.MultiIndex.from_tuples(units, names=ParticipantCondition._fields)


def _get_row(table: pd.DataFrame, unit: ParticipantCondition) -> dict[str, Any]:
    [row] = table.loc[[unit]].to_dict("records")
    return {str(name): value for name, value in row.items()}
