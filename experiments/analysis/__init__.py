"""The analyses of the two papers, applicable to any fitted study. `docs/guides/analyses.md` lists them."""

from experiments.analysis.attention import predict_attention, regress_attention, summarise_attention
from experiments.analysis.condition_trends import trends
from experiments.analysis.effects import Effects, estimate_effects
from experiments.analysis.fitted_study import Study, load_study
from experiments.analysis.game_segments import turing_segments
from experiments.analysis.gaze import Gaze, measure_gaze
from experiments.analysis.judgements import predict_judgements, score_judgements
from experiments.analysis.metrics import player_metrics
from experiments.analysis.openings import opening_habits, opening_maps
from experiments.analysis.prior_sensitivity import compare_priors
from experiments.analysis.repetition import encounters, repeat_rates, times_after_outcomes, times_on_known_boards
from experiments.analysis.response_times import predict_response_times, response_time_correlations
from experiments.analysis.statistics import double_threats, summary_statistics
from experiments.analysis.stimuli import informative_positions
from experiments.analysis.strength import mediation, rate_participants
from experiments.analysis.trade_offs import measure_trade_offs
from experiments.analysis.trial_metrics import move_metrics
from experiments.analysis.turing import TuringTest, analyse_turing_test
from experiments.analysis.unit_metrics import participant_metrics
from experiments.statistics import over_people

__all__ = [
    "Effects",
    "Gaze",
    "Study",
    "TuringTest",
    "analyse_turing_test",
    "compare_priors",
    "double_threats",
    "encounters",
    "estimate_effects",
    "informative_positions",
    "load_study",
    "measure_gaze",
    "measure_trade_offs",
    "mediation",
    "move_metrics",
    "opening_habits",
    "opening_maps",
    "over_people",
    "participant_metrics",
    "player_metrics",
    "predict_attention",
    "predict_judgements",
    "predict_response_times",
    "rate_participants",
    "regress_attention",
    "repeat_rates",
    "response_time_correlations",
    "score_judgements",
    "summarise_attention",
    "summary_statistics",
    "times_after_outcomes",
    "times_on_known_boards",
    "trends",
    "turing_segments",
]
