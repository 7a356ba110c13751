"""The cognitive model's metrics for snapshots and for people, under the same prior so that they are comparable."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

import fitting
from agents.pretrained.package_data import DATA_DIRECTORY
from experiments.analysis import load_study, participant_metrics
from experiments.recovery.players import simulate_unit
from experiments.statistics import over_people, sort_conditions
from fitting.data import ParticipantCondition
from fitting.models import REFERENCE_PRIOR
from fitting.storage import Source
from fourinarow_env import Policy

METRICS = ("planning_depth", "tree_size", "drop_rate", "heuristic_quality")

_MOVE_COUNT = 500
_CONDITION = "simulated"


def fit_snapshots(
    agents_by_name: Mapping[str, Policy], directory: Path, seed: int, jobs: int | None, *, progress: bool
) -> pd.DataFrame:
    """Fit the cognitive model to simulated moves of each agent, in a study in `directory`.

    Returns:
        Each of `METRICS` with its interval, and `search_evidence`, indexed by the agent's name.
    """
    units = [
        simulate_unit(agent, ParticipantCondition(name, _CONDITION), _MOVE_COUNT, seed)
        for name, agent in agents_by_name.items()
    ]
    trials = fitting.Trials.join(units)
    fitting.fit(trials, out=directory, prior=REFERENCE_PRIOR, seed=seed, jobs=jobs, progress=progress)
    metrics = participant_metrics(load_study(directory, trials, seed=seed, progress=progress))
    columns = [f"{name}{suffix}" for name in METRICS for suffix in ("", "_low", "_high")]
    return metrics.set_index("participant").reindex(columns=[*columns, "search_evidence"])


def summarise_people(study: Source | None, *, progress: bool) -> pd.DataFrame:
    """Average each of `METRICS` over the participants of `study`, or with None read the packaged averages.

    Returns:
        One row per `condition`, with each metric's mean and its standard error `<metric>_error`.
    """
    if study is None:
        return pd.read_csv(DATA_DIRECTORY / "learning_sessions.csv", dtype={"condition": str})
    metrics = participant_metrics(load_study(study, progress=progress), intervals=False)
    table = pd.DataFrame(index=pd.Index(sort_conditions(metrics.condition), name="condition"))
    for name in METRICS:
        summary = over_people(metrics, name, "condition")
        table[name] = summary["mean"]
        table[f"{name}_error"] = summary["error"]
    return table.reset_index()
