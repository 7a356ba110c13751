"""The table of the named agents, with their packaged ratings and error rates."""

import math

import pandas as pd

import agents
from agents.pretrained.package_data import DATA_DIRECTORY, read_packaged_csv
from agents.registry import AGENTS

_THESIS_KINDS = ("lesion", "modification", "extension", "control")
_RATING_COLUMNS = ("elo", "low", "high")


def list_agents() -> pd.DataFrame:
    """Return a row for each of `agents.names()`.

    It has the Elo rating on the ladder's scale with its 95% interval, a description and, for the agents that have
    been examined, the rate of each measure of `examine`.
    """
    rows = [{"agent": name, **_read_rating(name), "about": _describe_agent(name)} for name in agents.names()]
    examinations = pd.read_csv(DATA_DIRECTORY / "ground_truth.csv").query("subset == 'all'")
    rates = examinations.pivot_table("rate", "agent", "measure", sort=False)
    return pd.DataFrame(rows).join(rates, on="agent")


def _read_rating(name: str) -> dict[str, float]:
    """Return the packaged rating and interval of the agent `name`, which are NaN if it is unrated."""
    row = read_packaged_csv("ratings.csv").get(name)
    return {column: math.nan if row is None else float(row[column]) for column in _RATING_COLUMNS}


def _describe_agent(name: str) -> str:
    record = AGENTS[name]
    if record.kind in _THESIS_KINDS:
        return f"The thesis's {record.kind}: {record.description}"
    return record.description
