"""The measures of one snapshot that need no tournament and no fit of the cognitive model."""

import math

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import entr, log_softmax

from agents import Network
from experiments.analysis.positions import find_positions
from experiments.ground_truth.examination import judge_moves, summarise_outcomes
from experiments.statistics import Z_95, compute_score_interval, over_people
from fitting import Trials
from fourinarow_env import Policy
from fourinarow_env.runtime.array_types import Floats

_LOG_TEMPERATURE_BOUNDS = (math.log(0.05), math.log(100))


def measure_errors(agent: Policy, seed: int) -> dict[str, float]:
    """Return the fraction of the standard positions in which `agent` loses value, with its interval."""
    summary = summarise_outcomes(judge_moves(agent, find_positions(None), seed))
    return _make_columns("loses_value", summary["rate"], summary["low"], summary["high"])


def measure_network(network: Network) -> dict[str, float]:
    """Return the entropy of `network` on the standard positions and, if it has a value head, that head's accuracy."""
    boards, exact_values = find_positions(None)
    entropies = entr(np.exp(network.log_probs(boards))).sum(axis=1)
    columns = _make_normal_columns("entropy", entropies.mean(), entropies.std(ddof=1) / math.sqrt(len(boards)))
    if network.weights.has_value_head:
        _, values = network.evaluate(boards)
        accuracy = np.mean(values.round() == exact_values)
        columns |= _make_columns("value_accuracy", accuracy, *compute_score_interval(accuracy, len(boards)))
    return columns


def measure_prediction(network: Network, trials: Trials) -> dict[str, float]:
    """Return the NLL of `trials` under `network`, at the one temperature that suits all the participants best."""
    log_probs = network.log_probs(trials.boards)

    def compute_losses(log_temperature: float) -> Floats:
        return -log_softmax(log_probs / math.exp(log_temperature), axis=1)[np.arange(len(trials)), trials.moves]

    log_temperature = minimize_scalar(lambda value: compute_losses(value).mean(), bounds=_LOG_TEMPERATURE_BOUNDS).x
    losses = pd.DataFrame({"participant": trials.participants, "nll": compute_losses(log_temperature)})
    summary = over_people(losses, "nll").iloc[0]
    return {
        **_make_normal_columns("human_nll", summary["mean"], summary["error"]),
        "temperature": math.exp(log_temperature),
    }


def _make_normal_columns(name: str, mean: float, standard_error: float) -> dict[str, float]:
    return _make_columns(name, mean, mean - Z_95 * standard_error, mean + Z_95 * standard_error)


def _make_columns(name: str, estimate: float, low: float, high: float) -> dict[str, float]:
    return {name: estimate, f"{name}_low": low, f"{name}_high": high}
