"""Comparing inverse binomial sampling (IBS) with fixed sampling, by parameter recovery (the thesis's section 4.6).

Both log-likelihood estimators are maximised by the same grid search, so that only the estimator differs.
"""

import functools
import itertools
from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.polynomial.legendre import legvander2d

from experiments.figures.elements import add_legend, create_panels
from experiments.plotting import BLUE, GREY, RED, set_plain_log_ticks, set_title
from experiments.reproductions.context import ReproductionContext
from experiments.reproductions.findings import Finding, ReproductionOutput
from experiments.reproductions.observers import TASKS, PerceptualTask
from fitting.likelihood import Matcher, make_response_matcher, sample_until_matched
from fourinarow_env.runtime.array_types import Bools, Floats, Ints
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed
from fourinarow_env.runtime.threads import map_in_threads

DATASET_COUNT = 20  # simulated for each task

_FIXED_SAMPLES = (2, 5, 10, 20, 40)
_IBS_REPEATS = (1, 2, 4)
_IBS_METHOD = "IBS"
_FIXED_METHOD = "fixed sampling"
_COLOURS_BY_METHOD = {_IBS_METHOD: BLUE, _FIXED_METHOD: RED}
_SEED_LIMIT = 2**62

_COARSE_GRID_SIZE = 5  # points per dimension at which the objective is evaluated
_FINE_GRID_SIZE = 41  # points per dimension at which the fitted polynomial is evaluated
_POLYNOMIAL_DEGREES = (2, 2)
_GRID_RADII = (1, 0.55, 0.3)

# (matcher, trial count, repeats or samples per trial, generator) -> (log-likelihood, mean samples per trial)
_Estimator = Callable[[Matcher, int, int, np.random.Generator], tuple[float, float]]
_FitRow = dict[str, str | float]


def reproduce_ibs_comparison(context: ReproductionContext) -> ReproductionOutput:
    """Fit simulated observers, seeded by `context`, with both estimators at several sampling budgets."""
    fits = _fit_all_datasets(context)
    task_parameters = [(task, parameter_name) for task in TASKS for parameter_name in task.true_values]
    figure, all_axes = create_panels(len(task_parameters), size=(3, 2.8))
    findings = []
    for axes, (task, parameter_name) in zip(all_axes, task_parameters, strict=True):
        summaries = {method: _summarise_fits(fits, task, parameter_name, method) for method in _COLOURS_BY_METHOD}
        findings += _make_findings(task, parameter_name, summaries)
        _draw_estimates(axes, task, parameter_name, summaries)
    add_legend(figure, all_axes[0])
    return findings, figure


def _fit_all_datasets(context: ReproductionContext) -> pd.DataFrame:
    """Return one row per task, simulated data set, estimator and budget."""
    job_tasks = [task for task in TASKS for _ in range(DATASET_COUNT)]
    with track_progress("Fitting simulated observers", len(job_tasks), context.progress) as on_progress:

        def run_job(job_index: int) -> list[_FitRow]:
            rows = _simulate_and_fit(job_tasks[job_index], derive_seed(context.seed, job_index))
            on_progress(1)
            return rows

        rows_by_job = map_in_threads(run_job, range(len(job_tasks)))
    return pd.DataFrame(itertools.chain.from_iterable(rows_by_job))


def _simulate_and_fit(task: PerceptualTask, seed: int) -> list[_FitRow]:
    """Simulate one data set of `task`, and fit it with each estimator and budget."""
    rng = np.random.default_rng(seed)
    stimuli = task.sample_stimuli(rng)
    responses = task.simulate_responses(stimuli, rng, **task.true_values)

    def evaluate_point(estimator: _Estimator, budget: int, point: Floats) -> tuple[float, float]:
        def simulate_responses(batch: Floats, batch_rng: np.random.Generator) -> Bools | Ints:
            return task.simulate_responses(batch, batch_rng, **_decode_point(task, point))

        matcher = make_response_matcher(simulate_responses, stimuli, responses)
        return estimator(matcher, len(stimuli), budget, rng)

    methods = [
        (_IBS_METHOD, _estimate_by_ibs, _IBS_REPEATS),
        (_FIXED_METHOD, _estimate_by_fixed_sampling, _FIXED_SAMPLES),
    ]
    rows: list[_FitRow] = []
    for method, estimator, budgets in methods:
        for budget in budgets:
            best_point, samples_per_trial = _maximise_on_grid(functools.partial(evaluate_point, estimator, budget))
            values = _decode_point(task, best_point)
            rows.append({"task": task.name, "method": method, "budget": budget, "samples": samples_per_trial, **values})
    return rows


def _decode_point(task: PerceptualTask, point: Floats) -> dict[str, float]:
    """Map `point` from the square [-1, 1]² to parameter values, log-uniformly between the bounds of `task`."""
    log_lows, log_highs = np.log(task.bounds).T
    values = np.exp(log_lows + (log_highs - log_lows) * (point + 1) / 2)
    return dict(zip(task.true_values, values, strict=True))


def _estimate_by_ibs(
    matcher: Matcher, trial_count: int, repeat_count: int, rng: np.random.Generator
) -> tuple[float, float]:
    counts = sample_until_matched(matcher, np.full(trial_count, repeat_count), int(rng.integers(_SEED_LIMIT)))
    return counts.compute_log_probs().sum(), counts.samples.mean()


def _estimate_by_fixed_sampling(
    matcher: Matcher, trial_count: int, sample_count: int, rng: np.random.Generator
) -> tuple[float, float]:
    trial_indices = np.tile(np.arange(trial_count), sample_count)
    seeds = rng.bit_generator.random_raw(len(trial_indices))
    hit_counts = np.bincount(trial_indices, matcher(trial_indices, seeds))
    return np.log((hit_counts + 1) / (sample_count + 1)).sum(), sample_count


def _maximise_on_grid(objective: Callable[[Floats], tuple[float, float]]) -> tuple[Floats, float]:
    """Maximise a noisy function on the square [-1, 1]².

    Each grid is smaller than the previous one, and is centred on the maximum of a polynomial fitted to its values.

    Args:
        objective: Returns the value at a `[2]` point, and the cost of evaluating it.

    Returns:
        The best point, and the mean cost of the evaluations on the last grid.
    """
    coarse_grid = _make_grid(_COARSE_GRID_SIZE)
    fine_grid = _make_grid(_FINE_GRID_SIZE)
    coarse_basis = legvander2d(coarse_grid[:, 0], coarse_grid[:, 1], _POLYNOMIAL_DEGREES)
    fine_basis = legvander2d(fine_grid[:, 0], fine_grid[:, 1], _POLYNOMIAL_DEGREES)
    best_point = np.zeros(2)
    for radius in _GRID_RADII:
        centre = best_point.clip(radius - 1, 1 - radius)
        values, costs = np.transpose([objective(centre + radius * offset) for offset in coarse_grid])
        coefficients = np.linalg.lstsq(coarse_basis, values)[0]
        best_point = centre + radius * fine_grid[(fine_basis @ coefficients).argmax()]
    return best_point, costs.mean()


@functools.cache
def _make_grid(size: int) -> Floats:
    """Return the `[size * size, 2]` points of a regular grid on the square [-1, 1]²."""
    return np.array(list(itertools.product(np.linspace(-1, 1, size), repeat=2)))


def _summarise_fits(fits: pd.DataFrame, task: PerceptualTask, parameter_name: str, method: str) -> pd.DataFrame:
    """Return, for each budget, the `mean`, `std` and `sem` of the estimates and the mean `samples` per trial."""
    fits_by_budget = fits[(fits.task == task.name) & (fits.method == method)].groupby("budget")
    summary = fits_by_budget[parameter_name].agg(["mean", "std", "sem"])
    return summary.assign(samples=fits_by_budget.samples.mean())


def _make_findings(task: PerceptualTask, parameter_name: str, summaries: dict[str, pd.DataFrame]) -> list[Finding]:
    """Report IBS at its smallest budget, and fixed sampling at the first budget that uses at least as many samples."""
    ibs_row = summaries[_IBS_METHOD].iloc[0]
    fixed_summary = summaries[_FIXED_METHOD]
    budget_index = int(np.searchsorted(fixed_summary.samples, ibs_row.samples))
    fixed_row = fixed_summary.iloc[min(budget_index, len(fixed_summary) - 1)]
    prefix = f"{task.name}, {parameter_name} of {task.true_values[parameter_name]:g}"
    return [
        Finding(f"{prefix}: {method}, {row.samples:.1f} samples a trial", published, row["mean"], row["sem"])
        for method, published, row in ((_IBS_METHOD, "near the truth", ibs_row), (_FIXED_METHOD, "too low", fixed_row))
    ]


def _draw_estimates(axes: Axes, task: PerceptualTask, parameter_name: str, summaries: dict[str, pd.DataFrame]) -> None:
    for method, summary in summaries.items():
        colour = _COLOURS_BY_METHOD[method]
        axes.errorbar(summary.samples, summary["mean"], summary["std"], color=colour, label=method, marker="o", ms=4)
    axes.axhline(task.true_values[parameter_name], color=GREY, linestyle="--", label="true value")
    axes.set(xscale="log", xlabel="Samples per trial")
    set_plain_log_ticks(axes.xaxis, min(_FIXED_SAMPLES), max(_FIXED_SAMPLES))
    set_title(axes, f"{task.name}: fitted {parameter_name}")
