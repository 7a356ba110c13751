"""The stored form of a study's results: the JSON records, and the columns of `fits.csv`.

Each field's alias is its stored key, and the field order is the key order. A field may be renamed, but its alias must
not change. pydantic validates and maps the fields; the standard library's `json` reads and writes the text, because
format 1 has its float notation, its ASCII escapes and `Infinity`.
"""

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, ValidationError, with_config

from fitting.data.trials import ParticipantCondition
from fitting.results.stored_draws import StoredDraws
from fitting.storage.validation_errors import format_validation_error

FORMAT = 2  # format 1 lacks the keys that have a default here
DEFAULT_ENGINE = "ibs"  # the inference engine of a record that has no "engine" key

# The columns of `fits.csv` are `KEY_COLUMNS`, one for each parameter, `RESULT_COLUMNS`, and those of the posterior.
KEY_COLUMNS = ("participant", "condition", "model", "fold")
RESULT_COLUMNS = (
    "train_nll",
    "train_nll_se",
    "test_nll",
    "test_nll_se",
    "train_moves",
    "test_moves",
    "chance_nll",
    "beats_chance",
    "on_bound",
    "seconds",
)
DIAGNOSTIC_COLUMNS = ("search_evidence", "r_hat", "ess", "emulator_error")
DRAWS_COLUMN = "draws"  # only in a DataFrame, where it holds `Draws`
RESERVED_PARAMETER_NAMES = frozenset(
    {
        *KEY_COLUMNS,
        *RESULT_COLUMNS,
        *DIAGNOSTIC_COLUMNS,
        DRAWS_COLUMN,
        "engine",
        "parameters",
        "prior",
        "intervals",
        "posterior",
    }
)

# `defer_build` postpones schema construction from import to first use.
_CONFIG = ConfigDict(extra="forbid", defer_build=True, validate_by_name=True, serialize_by_alias=True)

FitKey = tuple[ParticipantCondition, str, int | None]  # with the model's name and the held-out fold


def format_fit_key(key: FitKey) -> str:
    """Format a fit's key for messages.

    Args:
        key: The unit, the model's name and the held-out fold.

    Returns:
        Text such as "main, participant 3, fold 1".
    """
    unit, model, fold = key
    if fold is None:
        return f"{model}, {unit}"
    return f"{model}, {unit}, fold {fold}"


@with_config(_CONFIG)
@dataclasses.dataclass(frozen=True)
class Fit:
    """A row of `fits.csv`. `docs/reference/fits.md` explains each column."""

    participant: Annotated[str, Field(alias="participant")]
    condition: Annotated[str, Field(alias="condition")]
    model: Annotated[str, Field(alias="model")]
    fold: Annotated[int | None, Field(alias="fold")]
    parameters: Annotated[dict[str, int | float], Field(alias="parameters")]  # an integer is not converted to float
    train_nll: Annotated[float, Field(alias="train_nll")]
    train_nll_se: Annotated[float, Field(alias="train_nll_se")]
    test_nll: Annotated[float | None, Field(alias="test_nll")]
    test_nll_se: Annotated[float | None, Field(alias="test_nll_se")]
    train_moves: Annotated[int, Field(alias="train_moves")]
    test_moves: Annotated[int, Field(alias="test_moves")]
    chance_nll: Annotated[float, Field(alias="chance_nll")]
    beats_chance: Annotated[bool, Field(alias="beats_chance")]
    on_bound: Annotated[str, Field(alias="on_bound")]
    seconds: Annotated[float, Field(alias="seconds")]
    prior: Annotated[str, Field(alias="prior")] = ""
    intervals: Annotated[Mapping[str, Sequence[int | float]], Field(alias="intervals")] = dataclasses.field(
        default_factory=dict
    )
    # The `Ranges` of the free parameters, and for each tied parameter the name of the one to which it is tied.
    posterior: Annotated[Mapping[str, str | Sequence[int | float]], Field(alias="posterior")] = dataclasses.field(
        default_factory=dict
    )
    engine: Annotated[str, Field(alias="engine")] = ""
    diagnostics: Annotated[Mapping[str, float], Field(alias="diagnostics")] = dataclasses.field(default_factory=dict)
    draws: Annotated[StoredDraws | None, Field(alias="draws")] = None

    @property
    def unit(self) -> ParticipantCondition:
        """The participant and condition."""
        return ParticipantCondition(self.participant, self.condition)

    @property
    def key(self) -> FitKey:
        """What identifies the fit within a study."""
        return self.unit, self.model, self.fold

    def __str__(self) -> str:
        test_text = "" if self.test_nll is None else f", test {self.test_nll:.3f}"
        line = f"{format_fit_key(self.key)}: NLL train {self.train_nll:.3f}{test_text} ({self.seconds:.0f} s)"
        if self.on_bound:
            line += f"; on a bound: {self.on_bound}"
        if self.engine == DEFAULT_ENGINE and "emulator_error" in self.diagnostics:
            line += "; fitted by IBS, because the emulator disagreed with it"
        if self.test_nll == math.inf:
            line += "; the fitted policy never makes one of the moves, so bound its lapse rate above 0"
        return line if self.beats_chance else f"{line}; no better than chance ({self.chance_nll:.3f})"


def _validate_model_name(description: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if not isinstance(description.get("name"), str):
        raise ValueError("must have a string under the key 'name'")
    return description


class RunRecord(BaseModel):
    """The fields that fit records and prior records share, which identify the run that wrote them.

    Attributes:
        format_version: Version of the record format.
        package_version: Version of fourinarow that wrote the record.
        engine: Name of the inference engine.
        seed: Seed of the study.
        settings: The engine's settings, by stored key.
        model_description: The result of `describe_model`, and the label of the model's prior under "prior".
    """

    model_config = _CONFIG | ConfigDict(frozen=True)

    format_version: Annotated[int, Field(alias="format")]
    package_version: Annotated[str, Field(alias="version")]
    engine: Annotated[str, Field(alias="engine")] = DEFAULT_ENGINE
    seed: Annotated[int, Field(alias="seed")]
    settings: Annotated[dict[str, JsonValue], Field(alias="settings")]
    model_description: Annotated[dict[str, JsonValue], Field(alias="model"), AfterValidator(_validate_model_name)]

    @property
    def model_name(self) -> str:
        """The name of the fitted model."""
        return str(self.model_description["name"])

    @classmethod
    def decode_json(cls, content: bytes) -> Self:
        """Parse and validate a record.

        Args:
            content: The contents of the record's file.

        Returns:
            The record. Keys that were added after it was written have their defaults.

        Raises:
            ValueError: `content` is not JSON, has a newer format or violates the schema. The message is one line.
        """
        document = json.loads(content)
        if not isinstance(document, dict):
            raise ValueError("expected a JSON object")
        format_version = document.get("format")
        if isinstance(format_version, int | float) and format_version > FORMAT:
            package_version = document.get("version", "of an unknown version")
            raise ValueError(f"fourinarow {package_version} wrote it in a newer format, so upgrade")
        try:
            return cls.model_validate(document, by_alias=True, by_name=False)
        except ValidationError as error:
            raise ValueError(format_validation_error(error)) from None

    def encode_json(self) -> bytes:
        """Serialise this record.

        Returns:
            The contents of the record's file.
        """
        return json.dumps(self.model_dump(), indent=1).encode()


class FitRecord(RunRecord):
    """A file `fits/*.json`.

    Attributes:
        data_sha256: Digest of this unit's moves only, so that a data set may gain participants between runs.
        fit: The result.
    """

    data_sha256: Annotated[str, Field(alias="data_sha256")]
    fit: Annotated[Fit, Field(alias="fit")]


class UnitDraws(BaseModel):
    """One unit's part of a population's joint posterior."""

    model_config = _CONFIG

    participant: Annotated[str, Field(alias="participant")]
    condition: Annotated[str, Field(alias="condition")]
    draws: Annotated[StoredDraws, Field(alias="draws")]


class PriorRecord(RunRecord):
    """A file `fits/priors/*.json`: a population prior learnt from the study.

    Attributes:
        fold: The held-out fold, or None if the prior was learnt from all moves.
        ranges: For each parameter, its interval and then its correlations with the preceding parameters.
        training_hashes: Space-separated hashes of the moves from which the prior was learnt.
        units: The joint posterior of the units, if the engine samples it.
    """

    model_config = ConfigDict(extra="ignore")  # format 1 allows unknown keys in this record

    fold: Annotated[int | None, Field(alias="fold")]
    ranges: Annotated[Mapping[str, Sequence[int | float]], Field(alias="ranges")]
    training_hashes: Annotated[str, Field(alias="sources")]
    units: Annotated[Sequence[UnitDraws], Field(alias="units")] = ()
