"""Resolving specs, which are strings or paths that name an agent or a group.

`docs/guides/policies.md` lists the forms.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import agents
from agents.pretrained import ladder
from agents.pretrained.players import PLAYER_COUNT, make_human
from fitting.results import FittedRow, build_players, contains_fits, read_player_fits
from fitting.storage import list_visible_files
from fourinarow_env import InputError, Policy, Pool, play_games
from fourinarow_env.policies.pool import Opponent

AgentSpec = Opponent | str | os.PathLike[str]
AgentSpecs = AgentSpec | Iterable[AgentSpec] | Mapping[str, AgentSpec]

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".json", ".xlsx", ".gz")
_LINES_OPTION = re.compile(r"(?<=[:,])lines=(\w*),?")

# Fingerprints are stored in users' files, so these values must not change.
_MIN_FINGERPRINT_GAMES = 16
_FINGERPRINT_GAMES_PER_MEMBER = 4
_FINGERPRINT_MCTS_SIMULATIONS = 100
_FINGERPRINT_LENGTH = 16


def find_opponent(spec: AgentSpec) -> Opponent:
    """Resolve `spec` to a policy if it names an agent, or a pool if it names a group. Other values are validated."""
    if not isinstance(spec, str | os.PathLike):
        Pool.from_opponent(spec)  # raises unless `spec` is a policy or a pool
        return spec
    group = find_group(spec)
    return Pool(list(group.values())) if group else agents.from_spec(str(spec))


def find_agent(spec: str) -> Policy:
    """Resolve `spec`, which must name an agent or a file with one parameter set, to a single policy."""
    pools = [Pool.from_opponent(member) for member in find_group(spec).values()]
    policies = [policy for pool in pools for policy in pool.members]
    if len(policies) > 1:
        raise InputError(f"{spec} is a group of {len(policies)} agents, but a single agent is required")
    return policies[0] if policies else agents.from_spec(spec)


def find_group(spec: AgentSpec) -> Mapping[str, Opponent]:
    """Return the members of the group that `spec` names, by label. The mapping is empty if it names no group."""
    if not isinstance(spec, str | os.PathLike):
        return {}
    text = str(spec)
    if not text or text in agents.names():
        return {}
    if packaged_group := _find_packaged_group(text):
        return packaged_group
    if fits := find_fits(text):
        return build_players(fits)
    return _read_network_group(Path(spec)) if _is_directory(spec) else {}


def find_fits(spec: str) -> list[FittedRow]:
    """Return the fits of the one model that `spec` selects in a table or a study. The list is empty for other specs."""
    if not spec or spec in agents.names() or _find_packaged_group(spec):
        return []
    text = spec
    lines = None
    if lines_match := _LINES_OPTION.search(text):
        lines = lines_match[1]
        text = _LINES_OPTION.sub("", text).rstrip(":,")
    fits_path, _, model_name = text.partition(":model=")
    has_agent_parameters = re.search(r":\w+=", fits_path) is not None
    is_table = Path(fits_path).suffix.lower() in _TABLE_SUFFIXES and not has_agent_parameters
    if is_table or (model_name and _is_directory(fits_path)):
        return read_player_fits(fits_path, model_name or None, lines=lines)
    if _is_directory(spec) and contains_fits(Path(spec), prefer_fits=True):
        return read_player_fits(Path(spec))
    return []


def label_agents(opponents: AgentSpecs) -> dict[str, AgentSpec]:
    """Return `opponents` (one spec, several, or a mapping) by unique labels for tables and messages."""
    if isinstance(opponents, Mapping):
        return {str(label): spec for label, spec in opponents.items()}
    specs = opponents if isinstance(opponents, Iterable) and not isinstance(opponents, str) else [opponents]
    specs_by_label: dict[str, AgentSpec] = {}
    for spec in specs:
        label = re.sub(r" at 0x\w+", "", str(spec))  # a memory address would differ between runs
        while label in specs_by_label:
            label += f" #{len(specs_by_label) + 1}"
        specs_by_label[label] = spec
    return specs_by_label


def compute_fingerprint(opponent: Opponent) -> str:
    """Hash the moves of `opponent` in seeded games against a fixed policy.

    An agent's code cannot be stored with a run, so a resumed run compares this hash to detect a change in behaviour.
    """
    member_count = len(Pool.from_opponent(opponent))
    game_count = max(_MIN_FINGERPRINT_GAMES, _FINGERPRINT_GAMES_PER_MEMBER * member_count)
    reference_policy = agents.Mcts(_FINGERPRINT_MCTS_SIMULATIONS)
    games_as_black = play_games(opponent, reference_policy, game_count)
    games_as_white = play_games(reference_policy, opponent, game_count)
    digest = hashlib.sha256(games_as_black.moves.tobytes() + games_as_white.moves.tobytes())
    return digest.hexdigest()[:_FINGERPRINT_LENGTH]


def _is_directory(path: str | os.PathLike[str]) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (a spec may exceed the maximum path length, which must not raise)


def _find_packaged_group(spec: str) -> Mapping[str, Opponent]:
    if spec.partition(":")[0] == "humans":
        return _make_human_group(spec)
    if spec == "ladder":
        return _make_named_agents(ladder.LADDER_AGENT_NAMES)
    if level_match := re.fullmatch(r"level_(\d{1,9})", spec):
        return _make_named_agents(ladder.get_level_agent_names(int(level_match[1])))
    return {}


def _make_named_agents(names: Iterable[str]) -> Mapping[str, Opponent]:
    return {name: agents.make(name) for name in names}


def _make_human_group(spec: str) -> Mapping[str, Opponent]:
    """Return the fitted players that `spec` selects: "humans" for all, or an inclusive range such as "humans:0-19"."""
    range_spec = f"humans:0-{PLAYER_COUNT - 1}" if spec == "humans" else spec
    range_match = re.fullmatch(r"humans:(\d{1,9})-(\d{1,9})", range_spec)
    player_indices = range(int(range_match[1]), int(range_match[2]) + 1) if range_match else range(0)
    if not player_indices:
        raise InputError(f"invalid group spec {spec!r}: expected humans, or a range such as humans:0-19")
    return {f"human_{index}": make_human(index) for index in player_indices}


def _read_network_group(directory: Path) -> Mapping[str, Opponent]:
    """Return the trained networks in `directory`, which has no fits."""
    if (directory / "checkpoint.npz").exists():
        raise InputError(
            f"{directory} is a training run: specify {directory / 'agent.npz'}, "
            f"or {directory / 'snapshots'} for a group"
        )
    network_paths = list_visible_files(directory, ".npz")
    if not network_paths:
        raise InputError(f"{directory} contains neither fits nor trained agents (.npz files)")
    return {str(path): agents.make(path) for path in network_paths}
