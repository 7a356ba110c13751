"""Parsing of agent specs, as written on the command line: `cognitive:drop_rate=0.3` or `my_bots:cautious`."""

import ast
import re
from typing import Any

from agents.network.torch_module import is_torch_module
from agents.registry import AGENTS, make
from agents.user_code import import_attribute, make_policy_builder
from fourinarow_env import InputError, Policy
from fourinarow_env.policies.learning import is_learner

# Files are matched before other specs, because a path may contain `:` and `=`.
_FILE_SPEC_PATTERN = re.compile(r"(?P<path>.+\.(?:npz|zip))(?::(?P<assignments>.*))?", re.IGNORECASE)
_ASSIGNMENT_PATTERN = re.compile(r":\w+=")
_MAX_VALUE_LENGTH = 1000  # characters, which also bounds the size of an integer


def from_spec(text: str) -> Any:
    """Build a policy or a learner from its specification, as written on the command line.

    Args:
        text: `NAME[:PARAMETERS]` or `MODULE:ATTRIBUTE[:PARAMETERS]`, where PARAMETERS has the form `a=1,b=2`. NAME is
            a registered agent or a trained agent's file. The second form imports MODULE, and so executes its code.

    Returns:
        The policy or the learner.

    Raises:
        InputError: `text` is malformed, or its agent, module, attribute or a parameter is invalid.
    """
    file_match = _FILE_SPEC_PATTERN.fullmatch(text)
    # In `module:bot:weights=a.npz`, the file name is only the value of a parameter.
    if file_match and not _ASSIGNMENT_PATTERN.search(file_match["path"]):
        parameters = parse_assignments(file_match["assignments"] or "")
        return make(file_match["path"], **parameters)
    target = _parse_target(text)
    parameters = parse_assignments(text[len(target) + 1 :])
    if ":" not in target:
        return make(target, **parameters)
    return _import_agent(target, parameters)


def _parse_target(spec: str) -> str:
    """Return the prefix of `spec` that is NAME or MODULE:ATTRIBUTE."""
    first_segment = spec.partition(":")[0]
    if "=" in spec:
        before_first_value = spec.partition("=")[0]
        target = before_first_value.rpartition(":")[0]
    elif first_segment in AGENTS:
        target = first_segment  # `cognitive:drop_rate` is an assignment without a value, not MODULE:ATTRIBUTE
    else:
        target = spec
    if not target:
        raise InputError(f"cannot parse the agent spec {spec!r}: expected NAME or NAME:parameter=value,parameter=value")
    return target


def _import_agent(target: str, parameters: dict[str, Any]) -> object:
    """Import the policy, learner, class, factory or move function `target`, and build it with `parameters`."""
    agent = import_attribute(target)
    if is_torch_module(agent):
        raise InputError(f"{target} is a torch module: wrap it with agents.from_torch(module), and name the result")
    if callable(agent) and (isinstance(agent, type) or not isinstance(agent, Policy)):
        agent = make_policy_builder(agent)(**parameters)
    elif parameters and hasattr(agent, "with_parameters"):
        agent = agent.with_parameters(**parameters)
    elif parameters:
        raise InputError(f"{target} is not a class or a factory, so it takes no parameters, got {parameters}")
    if not (isinstance(agent, Policy) or is_learner(agent)):
        raise InputError(
            f"{target} evaluates to an object of type {type(agent).__name__}, "
            "which is neither a policy nor a function (board, rng) -> square"
        )
    return agent


def parse_assignments(text: str) -> dict[str, Any]:
    """Parse `text` of the form `a=1,b=0.5,c=left`. A value that is not `inf` or a Python literal remains a string."""
    values: dict[str, Any] = {}
    if not text:
        return values
    for assignment in text.split(","):
        name, _, value_text = (part.strip() for part in assignment.partition("="))
        if not name.isidentifier() or not value_text:
            raise InputError(f"cannot parse {assignment!r} in {text!r}: expected comma-separated parameter=value pairs")
        if name in values:
            raise InputError(f"duplicate parameter {name!r} in {text!r}")
        values[name] = _parse_value(value_text)
    return values


def _parse_value(text: str) -> object:
    if len(text) > _MAX_VALUE_LENGTH:
        raise InputError(
            f"the value {text:.20}... has {len(text):,} characters, and the limit is {_MAX_VALUE_LENGTH:,}"
        )
    if text == "inf":
        return float(text)
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError, OverflowError, RecursionError, MemoryError:
        return text
