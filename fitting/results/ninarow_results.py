"""The JSON in which WeiJiMaLab/ninarow saves a fit, as `ID/results/N.json`.

The format dates from 2026-07-15, when ninarow's search budget was geometric, so its model is always `main`.
"""

import dataclasses
import re
from typing import Any

import pandas as pd
import pydantic
import pydantic_core

from fitting.results.fit_directories import FitPath
from fitting.results.fits_table import FitsTable
from fitting.results.fitted_row import FittedRow
from fitting.results.parameter_files import FitReadOptions
from fitting.storage.table_reader import convert_frame_to_table
from fitting.storage.text_file import TextFile
from fitting.storage.validation_errors import format_validation_error
from fourinarow_env import InputError
from fourinarow_env.runtime.log import logger

# ninarow's names, in the order of its `TreeSearch.set_params`. `opp_scale` multiplies the passive player's weights: it
# is not the argument of that name in ninarow's C++ code, which is `opponent_scale` here and which ninarow sets to 1.
NINAROW_PARAMETERS = {
    "pruning_threshold": "pruning_threshold",
    "stopping_prob": "stop_probability",
    "feature_drop": "drop_rate",
    "lapse_rate": "lapse_rate",
    "opp_scale": "passive_scale",
    "center_weight": "w_center",
    "2IAR_CON": "w_connected",
    "2IAR_DIS": "w_unconnected",
    "3IAR": "w_three",
    "4IAR": "w_four",
}
# The values in ninarow's reduced models, which omit the parameter: myopic, without feature dropping, self-only, and
# with a lesioned feature.
_OMITTED_VALUES = {
    "stopping_prob": 1,
    "feature_drop": 0,
    "opp_scale": 0,
    "2IAR_CON": 0,
    "2IAR_DIS": 0,
    "3IAR": 0,
    "4IAR": 0,
}
_IDENTIFYING_KEYS = ('"params"', '"center_weight"', '"(held_out_index|fold|train_nll_raw)"')


class _Result(pydantic.BaseModel, strict=True):
    """One fit. `participant`, `condition` and `fold` are the keys that `encode_ninarow_result` adds."""

    held_out_index: int | None = pydantic.Field(validation_alias=pydantic.AliasChoices("held_out_index", "fold"))
    params: dict[str, pydantic.FiniteFloat]
    participant: str = ""
    condition: str = ""


def is_ninarow_result(file: TextFile) -> bool:
    """Return whether the JSON `file` has the path or the keys of a fit, even if it is malformed."""
    text = file.content.text
    return FitPath(file.path).is_ninarow_result or all(re.search(key, text) for key in _IDENTIFYING_KEYS)


def read_ninarow_result(file: TextFile, fit_path: FitPath, options: FitReadOptions) -> FitsTable:
    """Read a JSON file that has one fit or a list of them.

    Args:
        file: The file.
        fit_path: The file's path, which names the participant of a fit that has none.
        options: Only `skip_invalid` applies.

    Returns:
        The fits, which are of `main`.

    Raises:
        InputError: The file is not JSON, or a fit lacks a key or has an unknown parameter.
    """
    try:
        content = pydantic_core.from_json(file.content.text)
    except ValueError as error:
        raise InputError(f"{file.path} is not valid JSON: {error}") from None
    records = content if isinstance(content, list) and content else [content]
    path_id = fit_path.infer_id()
    file_id = path_id.participant if path_id else file.path.stem
    rows = []
    causes_by_row = {}
    for index, record in enumerate(records):
        default_id = file_id if len(records) == 1 else f"{file_id}_{index + 1}"
        try:
            rows.append(_parse_record(record, default_id, f"{file.path}, record {index + 1}"))
        except InputError as error:
            rows.append({})
            causes_by_row[index] = str(error)
    columns = ["participant", "condition", "fold", *NINAROW_PARAMETERS.values()]
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    column_indices = {name: index for index, name in enumerate(columns)}
    text = convert_frame_to_table(frame, column_indices, collects_errors=options.skip_invalid)
    text = dataclasses.replace(text, origin=f"{file.path}, record", lines=text.lines + 1)
    parameter_columns = {name: frame[name].to_numpy(float) for name in NINAROW_PARAMETERS.values()}
    table = FitsTable(text, parameter_columns, text_columns={"model": ["main"] * len(rows)})
    table.reject_rows(causes_by_row)
    return table


def encode_ninarow_result(fit: FittedRow) -> dict[str, Any]:
    """Return `fit` with the `params` that ninarow's `to_array` reads, or raise `InputError` if it has no equivalent."""
    if fit.values.keys() != set(NINAROW_PARAMETERS.values()):
        raise InputError(f"ninarow's parameters cannot represent the model {fit.model.name}")
    parameters = {ninarow_name: fit.values[name] for ninarow_name, name in NINAROW_PARAMETERS.items()}
    return {**fit.unit._asdict(), "fold": fit.fold, "params": parameters}


def _parse_record(record: object, default_id: str, location: str) -> dict[str, object]:
    if not isinstance(record, dict):
        raise InputError("expected an object with the keys held_out_index and params")
    try:
        result = _Result.model_validate(record)
    except pydantic.ValidationError as error:
        raise InputError(format_validation_error(error)) from None
    if unknown_names := [name for name in result.params if name not in NINAROW_PARAMETERS]:
        raise InputError(f"params has {', '.join(unknown_names)}, which is not one of {', '.join(NINAROW_PARAMETERS)}")
    values = {**_OMITTED_VALUES, **result.params}
    if missing_names := [name for name in NINAROW_PARAMETERS if name not in values]:
        raise InputError(f"params lacks {', '.join(missing_names)}")
    if omitted := [f"{name}={value}" for name, value in _OMITTED_VALUES.items() if name not in result.params]:
        logger.warning(f"{location}: read as a reduced model of ninarow, with {', '.join(omitted)}")
    return {
        "participant": result.participant or default_id,
        "condition": result.condition,
        "fold": result.held_out_index,
        **{name: values[ninarow_name] for ninarow_name, name in NINAROW_PARAMETERS.items()},
    }
