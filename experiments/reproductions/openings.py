"""Learning openings from earlier games: the published evidence, and models of it that the authors did not fit."""

import dataclasses

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments import analysis
from experiments.analysis.fitted_study import make_move_table
from experiments.figures import times
from experiments.figures.elements import add_legend, create_panels, draw_curve
from experiments.plotting import BLUE, ORANGE
from experiments.reproductions.context import ReproductionContext
from experiments.reproductions.findings import PERCENT, Finding, ReproductionOutput, compute_mean_finding
from fitting import Trials
from fitting.data import attach_histories
from fitting.inference import IBS_ENGINE
from fourinarow_env.rules import count_stones

_DATASET_NAMES = ("human_vs_human", "generalization", "learning", "time_pressure")
# Games against computers with no time limit, which are those in which the thesis compares outcomes.
_UNTIMED_COMPUTER_DATASET_NAMES = ("generalization", "learning")
_COLOURS_BY_LEARNER = {"opening_book": BLUE, "win_stay_lose_shift": ORANGE}
_TIMED_PLY_COUNT = 7  # the plies whose response times the paper analyses
_OPENING_PLY_COUNT = 4  # the plies on which boards often recur
_TEST_FOLD = 1


def reproduce_repetition(context: ReproductionContext) -> ReproductionOutput:
    """Measure how first moves and response times depend on earlier games, in four data sets of `context`."""
    dataset_encounters = [
        analysis.encounters(_read_merged_sessions(context, name)).assign(condition=name) for name in _DATASET_NAMES
    ]
    encounters = pd.concat(dataset_encounters, ignore_index=True)
    encounters["participant"] = encounters.condition + " " + encounters.participant
    findings = [*_compute_first_move_findings(encounters), *_compute_response_time_findings(encounters)]
    return findings, times.plot_repetition(encounters)


def reproduce_opening_book(context: ReproductionContext) -> ReproductionOutput:
    """Compare two learners with the main model, on the public data set in `context` with the most games per player.

    All three models are fitted to the openings only, so that later moves do not put the main model at a disadvantage.
    """
    trials = attach_histories(_read_merged_sessions(context, "time_pressure"))
    trials = trials[count_stones(trials.boards) < _OPENING_PLY_COUNT]
    models = ["main", *_COLOURS_BY_LEARNER]
    # The learners have no emulator, and a different engine for the main model would confound the comparison.
    fits = context.fit_models("time_pressure_openings", trials, models, fold=_TEST_FOLD, engine=IBS_ENGINE)
    studies = {model: context.load_study(fits, trials, model) for model in models}
    main_study = studies["main"]
    gains = {model: studies[model].log_probs - main_study.log_probs for model in _COLOURS_BY_LEARNER}
    table = make_move_table(main_study.trials, nll=-main_study.log_probs, **gains)[main_study.is_held_out]
    findings = [
        compute_mean_finding("Held-out NLL of the planner alone, nats an opening move", "", table, "nll"),
        *(compute_mean_finding(f"Gain of {model}", "", table, model) for model in _COLOURS_BY_LEARNER),
        *_compute_book_parameter_findings(studies["opening_book"]),
    ]
    return findings, _draw_learner_gains(table)


def _read_merged_sessions(context: ReproductionContext, dataset_name: str) -> Trials:
    """Read each participant's games as one chronological sequence, with no conditions.

    The sessions of the learning experiment must be sorted. Time limits were interleaved, in the order of their file.
    """
    trials = context.read_dataset(dataset_name).trials
    if dataset_name == "learning":
        trials = trials[np.argsort(trials.conditions, kind="stable")]
    return dataclasses.replace(trials, conditions=np.full(len(trials), "", object))


def _compute_first_move_findings(encounters: pd.DataFrame) -> list[Finding]:
    """Return the rates at which the previous game's first move is repeated, overall and by that game's outcome."""
    first_moves = encounters[encounters.met_in_last_game & (encounters.stones == 0)]
    first_moves = first_moves.assign(excess=first_moves.repeated - first_moves.coincidence)
    untimed_moves = first_moves[first_moves.condition.isin(_UNTIMED_COMPUTER_DATASET_NAMES)]
    after_win = untimed_moves[untimed_moves.outcome_then == "win"]
    after_draw = untimed_moves[untimed_moves.outcome_then == "draw"]
    after_loss = untimed_moves[untimed_moves.outcome_then == "loss"]
    rate_differences = _subtract_participant_means(after_win, after_loss, "repeated")
    excess_differences = _subtract_participant_means(after_win, after_loss, "excess")
    return [
        compute_mean_finding(
            "First move repeated from the last game, %", "32.6 ± 1.4", first_moves, "repeated", PERCENT
        ),
        compute_mean_finding("By coincidence, %", "28.9 ± 1.2", first_moves, "coincidence", PERCENT),
        compute_mean_finding("The difference", "3.7", first_moves, "excess", PERCENT),
        compute_mean_finding("After a win, %", "38.1 ± 2.1", after_win, "repeated", PERCENT),
        compute_mean_finding("After a draw, %", "40.7 ± 3.5", after_draw, "repeated", PERCENT),
        compute_mean_finding("After a loss, %", "33.9 ± 2.2", after_loss, "repeated", PERCENT),
        compute_mean_finding("After a win minus after a loss", "4.2", rate_differences, "difference", PERCENT),
        compute_mean_finding("The same, beyond coincidence", "", excess_differences, "difference", PERCENT),
    ]


def _compute_response_time_findings(encounters: pd.DataFrame) -> list[Finding]:
    """Return the effects on response time of the previous game's outcome, and of having encountered a board."""
    opening_moves = encounters[encounters.stones < _TIMED_PLY_COUNT]
    outcome_effects = _subtract_participant_means(
        opening_moves[opening_moves.after == "loss"], opening_moves[opening_moves.after == "win"], "response_time"
    )
    third_moves = encounters[encounters.stones == 2]
    familiarity_effects = _subtract_participant_means(
        third_moves[third_moves.times_met > 0], third_moves[third_moves.times_met == 0], "response_time"
    )
    times_by_encounter_count = analysis.times_on_known_boards(encounters)[0]
    excess_time, excess_error = times_by_encounter_count[["excess", "excess_error"]].to_numpy()[-1]
    return [
        compute_mean_finding(
            "Opening time after a loss minus after a win, s", "positive", outcome_effects, "difference"
        ),
        compute_mean_finding(
            "Third move on a known board minus on a new one, s", "negative", familiarity_effects, "difference"
        ),
        Finding("On a board met 5 times or more, minus the control, s", "negative", excess_time, excess_error),
    ]


def _subtract_participant_means(table: pd.DataFrame, baseline_table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return each participant's `difference`: the mean of `column` in `table` minus that in `baseline_table`."""
    means = table.groupby("participant")[column].mean()
    baseline_means = baseline_table.groupby("participant")[column].mean()
    return (means - baseline_means).reset_index(name="difference")


def _compute_book_parameter_findings(study: analysis.Study) -> list[Finding]:
    parameters = pd.DataFrame(
        {"participant": unit.participant, **unit_fits[0].values} for unit, unit_fits in study.fits.items()
    )
    parameters["the difference"] = parameters.stay_after_win - parameters.stay_after_loss
    columns = ("stay_after_win", "stay_after_loss", "the difference", "retention")
    return [compute_mean_finding(f"Fitted: {column}", "", parameters, column) for column in columns]


def _draw_learner_gains(table: pd.DataFrame) -> Figure:
    table = table.assign(move_number=table.stones + 1)
    figure, [axes] = create_panels(1, size=(5.5, 3))
    for model, colour in _COLOURS_BY_LEARNER.items():
        draw_curve(axes, table, model, colour, model, "move_number")
    axes.axhline(0, color="0.3", linewidth=0.8)
    axes.set(xlabel="Move number", ylabel="Held-out gain over the planner (nats)")
    axes.set_xticks(range(1, _OPENING_PLY_COUNT + 1))
    add_legend(figure, axes)
    return figure
