"""The agents of a tournament, and the pairs of them that play each other."""

from collections.abc import Mapping

import numpy as np

from experiments.players import AgentSpecs, compute_fingerprint, find_group, find_opponent, label_agents
from experiments.ratings.rating import MAX_PLAYERS
from fourinarow_env import InputError
from fourinarow_env.policies.pool import Opponent
from fourinarow_env.runtime.array_types import Ints


def resolve_entrants(
    agents: AgentSpecs, against: AgentSpecs | None, *, anchor: bool
) -> tuple[dict[str, Opponent], Ints]:
    """Build the agents of a tournament and list their pairings.

    Args:
        agents: The agents to rate.
        against: Their opponents, or None for a round robin among `agents`.
        anchor: Whether each of `agents` also plays the ladder.

    Returns:
        The entrants by name, and the `[K, 2]` indices into them of each pair.

    Raises:
        InputError: A spec or a name is invalid, or there are too few or too many entrants.
    """
    entrants: dict[str, Opponent] = {}
    agent_indices = _register_entrants(agents, entrants)
    opponent_indices = agent_indices if against is None else _register_entrants(against, entrants)
    ladder_indices = _register_entrants("ladder", entrants) if anchor else []
    is_paired = np.zeros((len(entrants), len(entrants)), np.bool_)
    is_paired[np.ix_(agent_indices, opponent_indices + ladder_indices)] = True
    pairs = np.argwhere(np.triu(is_paired | is_paired.T, 1))
    if not len(pairs):
        raise InputError(f"a tournament needs at least two different agents, not {list(entrants)}")
    return entrants, pairs


def _register_entrants(specs: AgentSpecs, entrants: dict[str, Opponent]) -> list[int]:
    """Add `specs` to `entrants`, and return their indices. A group enters as its members unless a dict names it."""
    registered_names = set()
    for label, spec in label_agents(specs).items():
        group = {} if isinstance(specs, Mapping) else find_group(spec)
        for name, agent in (group or {label: find_opponent(spec)}).items():
            _validate_name(name)
            existing_agent = entrants.setdefault(name, agent)
            if existing_agent != agent and compute_fingerprint(existing_agent) != compute_fingerprint(agent):
                raise InputError(f"two different agents are named {name!r}")
            registered_names.add(name)
    if len(entrants) > MAX_PLAYERS:
        raise InputError(f"a tournament takes at most {MAX_PLAYERS:,} agents, not {len(entrants):,}")
    return [index for index, name in enumerate(entrants) if name in registered_names]


def _validate_name(name: str) -> None:
    """Reject a name that would not survive in a CSV or PGN file. In PGN, "?" means an unknown player."""
    if name != name.strip() or not name.isprintable() or name in ("", "?"):
        raise InputError(f"{name!r} cannot be an agent's name: use one line of text, with no space at its ends")
