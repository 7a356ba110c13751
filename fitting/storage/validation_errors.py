"""One-line messages for pydantic validation errors."""

from collections.abc import Sequence

from pydantic import ValidationError

# The requirement that each pydantic error type stands for. Placeholders are filled from the error's context.
_REQUIREMENTS = {
    "bool_type": "true or false",
    "float_type": "a number",
    "int_type": "an integer",
    "list_type": "a list",
    "string_type": "a string",
    "greater_than_equal": "at least {ge}",
    "less_than_equal": "at most {le}",
}


def format_validation_error(error: ValidationError, *, location_start: int = 0) -> str:
    """Describe the first failure of a validation in one line that names the key and its value.

    Args:
        error: The error that pydantic raised.
        location_start: Number of leading components of the key's path to omit, because the caller reports them.

    Returns:
        A message such as `games must be at most 1000, not 2000`.
    """
    details = error.errors()[0]
    key = _format_location(details["loc"][location_start:])
    error_type = details["type"]
    context = details.get("ctx", {})
    value = details["input"]
    if error_type == "missing":
        return f"{key} is missing"
    if error_type == "extra_forbidden":
        return f"unknown key {key!r} with value {value!r}"
    if error_type == "value_error":
        # A custom validator's message is complete, except that a field validator does not know its key.
        return f"{key} {context['error']}".lstrip()
    if error_type in _REQUIREMENTS:
        requirement = _REQUIREMENTS[error_type].format(**context)
        return f"{key} must be {requirement}, not {value!r}"
    return f"{key or 'the input'} has the invalid value {value!r}: {details['msg']}"


def _format_location(location: Sequence[int | str]) -> str:
    """Format a path of keys and list indices, as in `progress.snapshots[0]`."""
    components = [f"[{component}]" if isinstance(component, int) else f".{component}" for component in location]
    return "".join(components).removeprefix(".")
