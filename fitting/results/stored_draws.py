"""The stored form of posterior draws: each array as its shape and its little-endian 64-bit floats in Base64."""

import base64
import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from fitting.models.draws import Draws, UnitDesign
from fourinarow_env.runtime.array_types import Floats

_DTYPE = "<f8"
_DESIGN_ADAPTER: TypeAdapter[UnitDesign | None] = TypeAdapter(UnitDesign | None)


def _encode_draws(draws: Draws) -> dict[str, object]:
    document: dict[str, object] = {
        "shape": next(iter(draws.values.values())).shape,
        "values": _encode_arrays(draws.values),
        "population_means": _encode_arrays(draws.population_means),
    }
    if draws.design:
        document["design"] = dataclasses.asdict(draws.design)
    return document


def _encode_arrays(arrays: Mapping[str, Floats]) -> dict[str, str]:
    return {name: base64.b64encode(array.astype(_DTYPE).tobytes()).decode() for name, array in arrays.items()}


def _decode_draws(document: Any) -> Draws:
    if isinstance(document, Draws):
        return document
    try:
        chain_count, draw_count = document["shape"]
        values, population_means = (
            {
                name: np.frombuffer(base64.b64decode(text), _DTYPE).reshape(chain_count, draw_count)
                for name, text in document[key].items()
            }
            for key in ("values", "population_means")
        )
    except AttributeError, KeyError, TypeError, ValueError:
        raise ValueError("must have a shape, and arrays of that shape in Base64") from None
    if not values:
        raise ValueError("must have at least one array")
    return Draws(values, population_means, _DESIGN_ADAPTER.validate_python(document.get("design")))


StoredDraws = Annotated[Draws, PlainValidator(_decode_draws), PlainSerializer(_encode_draws)]
