"""The sections of the report. A section that the study cannot support states the reason instead."""

import numpy as np
import pandas as pd

import agents
import fitting
from experiments import analysis
from experiments.analysis.fitted_study import Study, make_move_table
from experiments.analysis.response_times import MAX_STONES, MIN_STONES, has_response_times
from experiments.comparison import compare, draw_comparison
from experiments.figures import moves, players, times
from experiments.report.planning import build_planning_sections
from experiments.report.section import Section
from experiments.statistics import over_people
from fitting.data import find_participant_games, is_in_playing_order
from fitting.likelihood import score_modal_predictions
from fourinarow_env import InputError
from fourinarow_env.rules import count_legal_moves

FIGURE_NAMES = (
    "parameters",
    "comparison",
    "statistics_by_stones",
    "statistics_by_participant",
    "likelihood",
    "openings",
    "repetition",
    "response_times",
    "metrics",
    "examples",
    "network",
    "intervals",
    "search",
    "priors",
    "effects",
    "effects_by_participant",
)
BOARD_FIGURE_NAMES = ("openings", "examples", "network")

_OPENING_HABIT_FORMATS = {  # the row label and the format specification of each column of `opening_habits`
    "corner": ("In a corner", ".1%"),
    "edge": ("Elsewhere on a short edge", ".1%"),
    "column": ("Mean column, from 1 to 9", ".2f"),
}


def build_sections(study: Study, metrics: pd.DataFrame) -> list[Section]:
    """Run the analyses of `study`, whose participants have `metrics`, and return the report's sections in order."""
    return [
        _build_parameters_section(study),
        _build_comparison_section(study),
        _build_statistics_section(study),
        _build_likelihood_section(study),
        _build_openings_section(study),
        _build_repetition_section(study),
        _build_response_times_section(study),
        *build_planning_sections(study, metrics),
        _build_examples_section(study),
        _build_network_section(study),
    ]


def _format_mean(table: pd.DataFrame, column: str, format_spec: str = ".2f") -> str:
    """Format the mean of `column` over participants, with its standard error if there are at least two."""
    summary = over_people(table, column)
    if summary.empty:
        return "unknown"
    mean, error, participant_count = summary.iloc[0]
    if participant_count == 1:
        return f"{mean:{format_spec}}"
    return f"{mean:{format_spec}}\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{error:{format_spec}}"


def _build_parameters_section(study: Study) -> Section:
    title = "Parameters"
    parameter_names = [parameter.name for parameter in study.model.free]
    if not parameter_names:
        return Section(title, "This model has no free parameters.")
    records = []
    posteriors = []
    for unit, fits in study.fits.items():
        medians = pd.DataFrame(fit.values for fit in fits).median()
        records.append({**unit._asdict(), **dict(medians[parameter_names])})
        posterior = fits[0].get_posterior()
        if posterior and fits[0].posterior:  # after maximum likelihood, the draws are under another prior
            posteriors.append(posterior)
    table = pd.DataFrame(records)
    text = "A participant's value is that of their fit to all their moves or, without one, the median over folds."
    figures = {"parameters": players.plot_parameters_by_condition(table, study.model)}
    if posteriors:
        figures["intervals"] = players.plot_parameter_intervals(posteriors, study.model)
        if table.participant.nunique() > 1:
            text += " The prior shrinks the values towards their mean, so the bars understate the mean's uncertainty."
        text += " The second figure has the 90% intervals of that fit or, without one, of the first fold."
    return Section(title, text, figures, collapsed_table=table)


def _build_comparison_section(study: Study) -> Section:
    title = "Model comparison"
    try:
        comparison = compare(study.source)
    except InputError as error:
        return Section(title, f"None, because {error}.")
    text = (
        "The table has the held-out negative log-likelihood (NLL) per move, "
        f"and its difference from {comparison.reference} with a 95% interval. Lower is better. "
        "The figure has the opposite sign, so that better models are to the right."
    )
    figure = draw_comparison(comparison.table, comparison.reference)
    return Section(title, text, {"comparison": figure}, table=comparison.table.drop(columns=["nll_se", "fits"]))


def _build_statistics_section(study: Study) -> Section:
    statistics = analysis.summary_statistics(study)
    threats = analysis.double_threats(study)
    text = (
        "The figures compare the observed moves with those of the model and of a uniformly random player, on the same "
        "boards. Distances are in squares."
    )
    if len(threats):
        observed_rate = _format_mean(threats, "people", ".0%")
        predicted_rate = _format_mean(threats, "model", ".0%")
        text += (
            f" Facing two threats ({len(threats):,} moves), participants block one in {observed_rate} of cases, "
            f"and the model in {predicted_rate}."
        )
    text += " In the second figure, a point is a participant, and lies on the diagonal if their model matches them."
    figures = {
        "statistics_by_stones": moves.plot_statistics_by_stones(statistics),
        "statistics_by_participant": moves.plot_statistics_by_participant(statistics),
    }
    return Section("Summary statistics", text, figures)


def _build_likelihood_section(study: Study) -> Section:
    table = make_move_table(
        study.trials,
        nll=-study.log_probs,
        chance_nll=np.log(count_legal_moves(study.trials.boards)),
        accuracy=score_modal_predictions(study.probabilities, study.trials.moves),
    )
    text = (
        f"The negative log-likelihood (NLL) is {_format_mean(table, 'nll')} nats per move, "
        f"and that of a uniformly random player is {_format_mean(table, 'chance_nll')}. "
        f"The model's most probable move was played in {_format_mean(table, 'accuracy', '.1%')} of cases."
    )
    return Section("Likelihood by move number", text, {"likelihood": moves.plot_likelihood_by_stones(study)})


def _build_openings_section(study: Study) -> Section:
    title = "Openings"
    has_stones = study.trials.boards.any(axis=1)
    if has_stones.all():
        return Section(title, "None, because no move is the first of a game.")
    habits_by_mover = analysis.opening_habits(study).groupby("mover", sort=False)
    records = []
    for column, (label, format_spec) in _OPENING_HABIT_FORMATS.items():
        means = {mover: _format_mean(habits, column, format_spec) for mover, habits in habits_by_mover}
        records.append({"first move": label, **means})
    figure = moves.plot_opening_maps(analysis.opening_maps(study))
    return Section(
        title,
        "The boards show the distribution of each game's first move.",
        {"openings": figure},
        table=pd.DataFrame(records),
    )


def _build_repetition_section(study: Study) -> Section:
    title = "Repetition"
    if not is_in_playing_order(study.trials, find_participant_games(study.trials)):
        return Section(title, "None, because the moves are not complete games in playing order.")
    encounters = analysis.encounters(study.trials)
    if not encounters.met_in_last_game.any():
        return Section(title, "None, because no participant saw the same board in two consecutive games.")
    text = (
        "The figure shows how often participants repeat their move of the previous game with the same colour, on the "
        "same board. Shuffling their games would give the rate by coincidence."
    )
    if has_response_times(study.trials):
        text += (
            " The other panels show response times by the previous game's outcome, and by how often and how recently "
            "the participant had seen the board. The grey points control for practice."
        )
    return Section(title, text, {"repetition": times.plot_repetition(encounters)})


def _build_response_times_section(study: Study) -> Section:
    title = "Response times"
    if not has_response_times(study.trials):
        return Section(title, "None, because the moves have no response times.")
    predictions = analysis.predict_response_times(study)
    correlations = analysis.response_time_correlations(predictions)
    text = (
        f"With {MIN_STONES} to {MAX_STONES} stones, the correlation of a participant's log times with the log entropy "
        f"of the model's move is {_format_mean(correlations, 'entropy')}, and with the log size of its tree "
        f"{_format_mean(correlations, 'tree_size')}. The fits do not use response times. Each prediction in the "
        "figure is proportional to one of those two, and is scaled to the participant's mean time."
    )
    return Section(title, text, {"response_times": times.plot_response_times(predictions)})


def _build_examples_section(study: Study) -> Section:
    text = (
        "The boards are ordered from the best to the worst predicted move. Shading shows the model's distribution, "
        "and a ring marks the move played."
    )
    return Section("Example boards", text, {"examples": moves.plot_example_boards(study)})


def _build_network_section(study: Study) -> Section:
    title = "Comparison with a network"
    if isinstance(study.batches[0].player, agents.Network | agents.LargeNetwork):
        return Section(title, "None, because the fitted model is itself a network.")
    if not study.trials.is_oriented:
        return Section(title, "None, because the boards' orientation is unknown. Fit with --bit-order.")
    network = agents.make("human_net")
    network_log_probs = fitting.log_likelihood(network, study.trials).log_probs
    gains = make_move_table(study.trials, gain=network_log_probs - study.log_probs)
    text = (
        "The network human_net predicts moves without being fitted to these participants. Its gain in log-likelihood "
        f"over the model is {_format_mean(gains, 'gain', '.3f')} nats per move, where positive means that the network "
        "is better. It was trained on the authors' generalization, learning and time-pressure games, so the gain is "
        "biased high for those data sets. The gain is largest on these boards, where a ring marks the move played."
    )
    return Section(title, text, {"network": moves.plot_network_gains(study, network, network_log_probs)})
