"""The agents that the workbench serves. Requests select them by name, so they cannot refer to a file or a module."""

import dataclasses
from collections.abc import Iterable

import agents
from agents.pretrained.ladder import LADDER_AGENT_NAMES, LEVEL_COUNT
from agents.registry import AGENTS, Cost
from experiments.agent_table import list_agents
from experiments.players import find_fits, find_group, find_opponent
from fitting.models import CATALOGUE
from fitting.results import FittedRow, build_players
from fourinarow_env import InputError, Policy, Pool
from fourinarow_env.runtime.errors import validate_choices

_MAX_SOLVER_NODES = 2_000_000  # about a second per move
_BUILT_IN_GROUPS = ("Agents", "Levels", "Fitted people", "The ladder", "The thesis's models")  # in the menus' order


@dataclasses.dataclass(frozen=True)
class _AgentEntry:
    group: str  # the heading in the page's menus
    label: str  # the item under that heading
    description: str
    pool: Pool


class AgentRegistry:
    """The built-in agents whose cost is bounded, and those that the user added."""

    def __init__(self, extra_specs: Iterable[str]) -> None:
        """Load the agents. `extra_specs` are additional agents or groups, in the syntax of the command line."""
        built_in_entries = sorted(_load_built_in_entries(), key=lambda entry: _BUILT_IN_GROUPS.index(entry.group))
        built_in_entries_by_name = {entry.label: entry for entry in built_in_entries}
        self._entries: dict[str, _AgentEntry] = {}
        for spec in extra_specs:
            if spec not in built_in_entries_by_name:
                self._entries |= _load_user_entries(spec)
        self._entries |= built_in_entries_by_name

    def serialize_entries(self) -> list[dict[str, object]]:
        """Return the items of the page's agent menus, in order."""
        return [
            {
                "name": name,
                "group": entry.group,
                "label": entry.label,
                "description": entry.description,
                "is_inspectable": len(entry.pool) == 1,
            }
            for name, entry in self._entries.items()
        ]

    def get_pool(self, name: str) -> Pool:
        """Return the policies registered as `name`, or raise `InputError`."""
        validate_choices("agent", [name], self._entries)
        return self._entries[name].pool

    def get_policy(self, name: str) -> Policy:
        """Return the single policy registered as `name`, or raise `InputError`."""
        pool = self.get_pool(name)
        if len(pool) > 1:
            raise InputError(f"{name} is a group of {len(pool)} agents, but a single agent is required")
        return pool.members[0]


def _load_built_in_entries() -> list[_AgentEntry]:
    entries = []
    for name, description in list_agents()[["agent", "about"]].to_numpy():
        if AGENTS[name].cost is not Cost.UNBOUNDED:
            entries.append(_AgentEntry(_get_menu_group(name), name, description, Pool([agents.make(name)])))
    bounded_solver = Pool([agents.Perfect(_MAX_SOLVER_NODES)])
    entries.append(_AgentEntry("Agents", "perfect", "The exact solver, with about a second a move", bounded_solver))
    for level in range(1, LEVEL_COUNT + 1):
        name = f"level_{level}"
        entries.append(_AgentEntry("Levels", name, "One of five human-like opponents", Pool([find_opponent(name)])))
    return entries


def _get_menu_group(name: str) -> str:
    if name in LADDER_AGENT_NAMES:
        return "The ladder"
    if name.removeprefix("human_").isdecimal():
        return "Fitted people"
    if name in CATALOGUE and CATALOGUE[name].kind != "ours":
        return "The thesis's models"
    return "Agents"


def _load_user_entries(spec: str) -> dict[str, _AgentEntry]:
    """Return the entries for `spec` by name. Only a single policy can be inspected, so each fit also gets an entry."""
    if fits := find_fits(spec):
        entries = _build_fit_entries(spec, fits)
    else:
        entries = [_AgentEntry(spec, label, spec, Pool([member])) for label, member in find_group(spec).items()]
    if not entries:
        return {spec: _AgentEntry("Yours", spec, spec, Pool([find_opponent(spec)]))}
    return {f"{spec}: {entry.label}": entry for entry in entries}


def _build_fit_entries(spec: str, fits: list[FittedRow]) -> list[_AgentEntry]:
    entries = []
    for participant, pool in build_players(fits).items():
        description = f"The model {fits[0].model.name}, fitted to participant {participant}"
        entries.append(_AgentEntry(spec, participant, description, pool))
        if len(pool) > 1:
            labels = [_format_fit_label(fit) for fit in fits if fit.unit.participant == participant]
            for label, policy in zip(labels, pool.members, strict=True):
                entries.append(_AgentEntry(f"{spec}, fit by fit", label, description, Pool([policy])))
    return entries


def _format_fit_label(fit: FittedRow) -> str:
    parts = [fit.unit.participant]
    if fit.unit.condition:
        parts.append(fit.unit.condition)
    parts.append("all moves" if fit.fold is None else f"fold {fit.fold} held out")
    return ", ".join(parts)
