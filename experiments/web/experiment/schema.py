"""The schema of an experiment's TOML file, as documented in `docs/reference/tasks.md`.

Each task defines its own keys.
"""

import contextlib
import re
import reprlib
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationError, model_validator

from experiments.web.experiment.block_config import (
    Amount,
    BlockConfig,
    ColumnName,
    Label,
    ScoredBlockConfig,
    ScreeningBlockConfig,
    TomlTable,
    Url,
)
from experiments.web.experiment.tasks import TASKS
from fitting.storage import TextFile, format_validation_error
from fourinarow_env import InputError
from fourinarow_env.runtime.errors import MAX_INTEGER

URL_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")

_MAX_FILE_LENGTH = 100_000  # characters
_MAX_BLOCK_COUNT = 200
_MAX_NESTING_DEPTH = 10
_MAX_LINK_PARAMETER_COUNT = 20


class ExperimentConfig(TomlTable):
    """The top-level table. With no `seed`, the database draws a secret one, so opponent moves are unpredictable."""

    title: Annotated[str, Field(alias="title")] = "Four in a row"
    completion_message: Annotated[str, Field(alias="farewell")] = "That was all. Thank you for taking part."
    completion_url: Annotated[Url, Field(alias="completion_url")] = ""
    id_parameter: Annotated[str, Field(alias="id_parameter")] = "participant"
    link_parameters: Annotated[
        list[ColumnName], Field(alias="link_parameters", max_length=_MAX_LINK_PARAMETER_COUNT)
    ] = []
    max_participants: Annotated[int, Field(alias="most_participants", ge=1)] = 1000
    seed: Annotated[int | None, Field(alias="seed", ge=0)] = None
    groups: Annotated[list[Label], Field(alias="groups")] = []
    currency: Annotated[str, Field(alias="currency")] = ""
    max_bonus: Annotated[Amount | None, Field(alias="max_bonus")] = None
    tracks_cursor: Annotated[bool, Field(alias="track_cursor")] = False
    blocks: Annotated[list[BlockConfig], Field(alias="block")] = []

    @model_validator(mode="after")
    def _validate_block_count(self) -> Self:
        if not self.blocks:
            raise ValueError("an experiment needs at least one [[block]]")
        if len(self.blocks) > _MAX_BLOCK_COUNT:
            raise ValueError(f"an experiment has at most {_MAX_BLOCK_COUNT} blocks, not {len(self.blocks):,}")
        return self

    @model_validator(mode="after")
    def _validate_groups(self) -> Self:
        if len(set(self.groups)) < len(self.groups):
            raise ValueError(f"groups must be distinct, not {self.groups}")
        for block_number, block in enumerate(self.blocks, 1):
            for group in block.groups:
                if group not in self.groups:
                    raise ValueError(
                        f"block {block_number} has the group {group!r}, but groups = {self.groups} at the top"
                    )
        return self

    @model_validator(mode="after")
    def _validate_currency(self) -> Self:
        if not self.currency and any(isinstance(block, ScoredBlockConfig) and block.bonus for block in self.blocks):
            raise ValueError('a block has a bonus, so the top of the file needs its currency, as in currency = "$"')
        return self

    @model_validator(mode="after")
    def _validate_placeholders(self) -> Self:
        known_names = [self.id_parameter, *self.link_parameters]
        exit_urls = [block.exit_url for block in self.blocks if isinstance(block, ScreeningBlockConfig)]
        for url in (self.completion_url, *exit_urls):
            for name in URL_PLACEHOLDER.findall(url):
                if name not in known_names:
                    raise ValueError(f"{url} has the placeholder {name!r}, which is not one of {known_names}")
        return self


def read_config(path: Path) -> ExperimentConfig:
    """Parse and validate an experiment's TOML file, without opening the files that it refers to.

    Args:
        path: The TOML file.

    Returns:
        The validated configuration.

    Raises:
        InputError: The file is unreadable or invalid. The message names the file, block, key and value.
    """
    text = TextFile(path).content.text
    with locate_errors(path):
        document = _parse_toml(text)
    if isinstance(tables := document.get("block"), list):
        blocks = []
        for block_number, table in enumerate(tables, 1):
            with locate_errors(path, block_number):
                blocks.append(_validate_table(_get_block_schema(table), table))
        document["block"] = blocks
    with locate_errors(path):
        return _validate_table(ExperimentConfig, document)


@contextlib.contextmanager
def locate_errors(path: Path, block_number: int | None = None) -> Iterator[None]:
    """Prefix the message of an `InputError` with the TOML file `path` and, if there is one, `block_number`."""
    location = path if block_number is None else f"{path}, block {block_number}"
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


def _parse_toml(text: str) -> dict[str, object]:
    """Parse `text`, or raise `InputError` if it is malformed or exceeds a limit."""
    if len(text) > _MAX_FILE_LENGTH:
        raise InputError(f"the file has {len(text):,} characters, and the limit is {_MAX_FILE_LENGTH:,}")
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(str(error)) from None
    except RecursionError:
        raise InputError(f"tables and arrays are nested more than {_MAX_NESTING_DEPTH} levels deep") from None
    except ValueError:  # from `int`, which limits the number of digits
        raise InputError("an integer exceeds the limit of 2**256") from None
    for key, value in document.items():
        _validate_toml_value(key, value, depth=1)
    return document


def _validate_toml_value(key: str, value: object, depth: int) -> None:
    """Validate `value`, which is `depth` levels below the top, and its contents against the limits."""
    if depth > _MAX_NESTING_DEPTH:
        raise InputError(f"{reprlib.repr(key)} is nested more than {_MAX_NESTING_DEPTH} levels deep")
    if isinstance(value, dict):
        for child_key, child in value.items():
            _validate_toml_value(child_key, child, depth + 1)
    elif isinstance(value, list):
        for child in value:
            _validate_toml_value(key, child, depth + 1)
    elif isinstance(value, int) and abs(value) > MAX_INTEGER:
        raise InputError(f"{reprlib.repr(key)} exceeds the limit of 2**256")
    elif isinstance(value, str) and "\0" in value:
        raise InputError(f"{reprlib.repr(key)} contains a null character")


def _get_block_schema(table: object) -> type[BlockConfig]:
    if not isinstance(table, dict):
        raise InputError(f"a block must be a [[block]] table, not {table!r}")
    known_tasks = ", ".join(TASKS)
    if "task" not in table:
        raise InputError(f"task is missing; choose from {known_tasks}")
    if not isinstance(table["task"], str) or table["task"] not in TASKS:
        raise InputError(f"unknown task {table['task']!r}; choose from {known_tasks}")
    return TASKS[table["task"]].config_type


def _validate_table[Schema: TomlTable](schema: type[Schema], table: object) -> Schema:
    """Validate `table`, or raise an `InputError` that describes the first failure in one line."""
    try:
        return schema.model_validate(table)
    except ValidationError as error:
        details = error.errors()[0]
        if details["type"] == "extra_forbidden" and len(details["loc"]) == 1:
            known_keys = ", ".join(str(field.alias) for field in schema.model_fields.values())
            message = f"unknown setting {details['loc'][0]!r} with value {details['input']!r}; choose from {known_keys}"
            raise InputError(message) from None
        raise InputError(format_validation_error(error)) from None
