"""Loading the computer opponents of a block of games."""

import functools

import agents
from agents.registry import AGENTS, Cost
from experiments.players import find_group, find_opponent
from fourinarow_env import InputError, Policy, Pool

STAIRCASE = "staircase"


def load_opponents(spec: str) -> dict[str, Pool]:
    """Load the agent, or the members of the group, that `spec` names.

    Returns:
        The opponents by their names in the export. There are none for the staircase, which uses `load_ladder_agent`.

    Raises:
        InputError: `spec` is invalid, or names an agent whose time per move is unbounded.
    """
    if spec == STAIRCASE:
        return {}
    pools = {}
    for member_name, member in find_group(spec).items():
        # Without the prefix, a member's name could be mistaken for a participant ID in the export.
        name = member_name if member_name in agents.names() else f"{spec}: {member_name}"
        pools[name] = Pool.from_opponent(member)
    if not pools:
        pools[spec] = Pool.from_opponent(find_opponent(spec))
    if any(_has_unbounded_cost(policy) for pool in pools.values() for policy in pool.members):
        raise InputError(
            f"opponent {spec!r} can take minutes per move. Limit the solver, as in perfect:max_nodes=1000000"
        )
    return pools


@functools.cache
def load_ladder_agent(name: str) -> Policy:
    """Return the ladder agent `name`, which all sessions share."""
    return agents.make(name)


def _has_unbounded_cost(policy: Policy) -> bool:
    # Compare types, since a policy that was loaded from a study has no agent name.
    unbounded_types = tuple(type(record.builder()) for record in AGENTS.values() if record.cost is Cost.UNBOUNDED)
    return isinstance(policy, unbounded_types) or policy == agents.Perfect()
