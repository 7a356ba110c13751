"""A study's posterior draws in the layout that ArviZ reads."""

import os
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fitting.models.draws import Draws
from fitting.results.records import DRAWS_COLUMN
from fitting.results.stored_study import read_fits
from fourinarow_env import InputError
from fourinarow_env.runtime.errors import validate_choices
from fourinarow_env.runtime.installation import require_extra

if TYPE_CHECKING:
    import xarray


def read_draws(
    study: str | os.PathLike[str] | pd.DataFrame, model: str | None = None, fold: int | None = None
) -> xarray.DataTree:
    """Read the posterior draws of one model, for ArviZ.

    Args:
        study: A study's directory, or the table that `fit` returned.
        model: The name of the model. It is required only if the study has draws of several.
        fold: The held-out fold, or None for the fits to all moves.

    Returns:
        A tree whose group `posterior` has each parameter, with the dimensions `chain`, `draw` and `unit`. The
        group `constant_data` has each unit's `participant` and `condition`. Under the population prior,
        `population_<parameter>` is the population's mean, with the dimension `population_condition`.

    Raises:
        InputError: ArviZ is not installed, or no fit of that model and fold has draws.
    """
    require_extra("arviz", "reading draws as ArviZ data")
    import xarray

    fits = _select_fits(study if isinstance(study, pd.DataFrame) else read_fits(study), model, fold)
    unit_draws: list[Draws] = fits[DRAWS_COLUMN].tolist()
    variables = {
        name: (("chain", "draw", "unit"), np.stack([draws.values[name] for draws in unit_draws], axis=-1))
        for name in unit_draws[0].values
    }
    chain_count, draw_count = next(iter(unit_draws[0].values.values())).shape
    labels = [f"{row.participant} {row.condition}".strip() for row in fits.itertuples()]
    coordinates = {
        "chain": np.arange(chain_count),
        "draw": np.arange(draw_count),
        "unit": labels,
    }
    means_by_condition = {
        condition: draws.population_means
        for condition, draws in zip(fits.condition, unit_draws, strict=True)
        if draws.is_joint
    }
    if means_by_condition:
        coordinates["population_condition"] = list(means_by_condition)
        for name in unit_draws[0].values:
            means = np.stack([means[name] for means in means_by_condition.values()], axis=-1)
            variables[f"population_{name}"] = (("chain", "draw", "population_condition"), means)
    unit_labels = {name: ("unit", fits[name].tolist()) for name in ("participant", "condition")}
    groups = {
        "posterior": xarray.Dataset(variables, coordinates),
        "constant_data": xarray.Dataset(unit_labels, {"unit": labels}),
    }
    return xarray.DataTree.from_dict(groups)


def _select_fits(fits: pd.DataFrame, model: str | None, fold: int | None) -> pd.DataFrame:
    if DRAWS_COLUMN not in fits:
        raise InputError(
            "these fits have no draws. A fit has them if it used an emulator, or a prior and several starts"
        )
    fits = fits[fits[DRAWS_COLUMN].notna()]
    model_names = fits.model.unique().tolist()
    if model is None and len(model_names) > 1:
        raise InputError(f"these fits have draws of several models, so pass model= one of {', '.join(model_names)}")
    validate_choices("model", [model or model_names[0]], model_names)
    fits = fits[fits.model == (model or model_names[0])]
    folds = [None if pd.isna(value) else int(value) for value in fits.fold]
    if fold not in folds:
        raise InputError(f"no fit has fold={fold}: pass one of {', '.join(map(str, dict.fromkeys(folds)))}")
    return fits[[value == fold for value in folds]]
