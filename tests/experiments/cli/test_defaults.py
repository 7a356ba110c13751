import inspect

import fitting
from experiments import analysis, conversion, evaluation, reproductions, simulation, tournaments, training, web
from experiments.cli import defaults
from experiments.devtools.assets.ladder import build_ladder
from experiments.devtools.benchmarks.batched import time_batched, time_overhead
from experiments.devtools.benchmarks.commands import time_scaling, time_workflows
from experiments.devtools.benchmarks.environment import time_environment
from experiments.devtools.benchmarks.fits import compare_efforts
from experiments.devtools.benchmarks.kernel import time_kernel
from experiments.devtools.benchmarks.search import time_mcts, time_solver
from experiments.devtools.benchmarks.web import measure_latencies
from experiments.ground_truth import examine, generate_puzzles
from experiments.leaderboard import run_leaderboard
from experiments.power import estimate_power
from experiments.recovery import measure_reliability, recover, recover_models
from experiments.short_test import measure_recovery, select_boards
from experiments.trajectory import measure_trajectory

# By constant: the name of the library's parameter, and the functions that have it.
LIBRARY_PARAMETERS = {
    "SEED": ("seed", [fitting.fit, fitting.score, simulation.simulate, tournaments.tournament, training.train]),
    "MODEL": ("model", [fitting.fit, recover]),
    "EFFORT": ("settings", [fitting.fit, recover, reproductions.reproduce]),
    "ENGINE": ("engine", [fitting.fit, recover]),
    "EMULATOR_BATCH_COUNT": ("batches", [training.train_emulator]),
    "EMULATOR_SIZE": ("size", [training.train_emulator]),
    "LEADERBOARD_EFFORT": ("settings", [run_leaderboard]),
    "IBS_REPEATS": ("repeats", [fitting.score, fitting.score_fits]),
    "MAX_MISSES": ("max_misses", [fitting.score, fitting.score_fits]),
    "RECOVERY_MOVE_COUNT": ("moves", [recover, recover_models]),
    "RECOVERY_PLAYER_COUNT": ("players", [recover]),
    "MODEL_RECOVERY_PLAYER_COUNT": ("players", [recover_models]),
    "RELIABILITY_METHOD": ("method", [measure_reliability]),
    "RELIABILITY_PRIOR": ("prior", [measure_reliability]),
    "POWER_DESIGN": ("design", [estimate_power]),
    "POWER_POPULATION": ("population", [estimate_power]),
    "POWER_STABILITY": ("stability", [estimate_power]),
    "POWER_PARTICIPANT_COUNTS": ("participants", [estimate_power]),
    "POWER_MOVE_COUNTS": ("moves", [estimate_power]),
    "POWER_EFFORT": ("settings", [estimate_power]),
    "REPRODUCTION_PRIOR": ("prior", [reproductions.reproduce]),
    "SAMPLE_COUNT": ("samples", [analysis.load_study]),
    "METRICS_MAX_NODES": ("max_nodes", [analysis.move_metrics]),
    "GAZE_SMOOTHING": ("smoothing", [analysis.measure_gaze]),
    "GAZE_MAX_OFFSET": ("max_offset", [analysis.measure_gaze]),
    "GAZE_TIME_UNIT": ("time_unit", [analysis.measure_gaze]),
    "ATTENTION_PLY_COUNT": ("plies", [analysis.regress_attention]),
    "CONVERSION_FORMAT": ("to", [conversion.convert]),
    "SIMULATION_GAME_COUNT": ("games", [simulation.simulate]),
    "SIMULATION_PARTICIPANT_IDS": ("names", [simulation.simulate]),
    "SHORT_TEST_METRIC": ("metric", [select_boards, measure_recovery]),
    "SHORT_TEST_PRIOR": ("prior", [select_boards, measure_recovery]),
    "SHORT_TEST_BOARD_COUNT": ("count", [select_boards]),
    "SHORT_TEST_GAME_COUNT": ("games", [select_boards]),
    "SHORT_TEST_PLAYER_COUNT": ("players", [measure_recovery]),
    "SHORT_TEST_EFFORT": ("settings", [measure_recovery]),
    "EVALUATION_GAME_COUNT": ("games", [evaluation.evaluate]),
    "EXAMINATION_GAME_COUNT": ("games", [examine]),
    "PUZZLE_LENGTHS": ("lengths", [generate_puzzles]),
    "PUZZLE_COUNT": ("count", [generate_puzzles]),
    "TOURNAMENT_GAME_COUNT": ("games", [tournaments.tournament]),
    "ALGORITHM": ("algorithm", [training.train]),
    "SNAPSHOT_COUNT": ("snapshots", [measure_trajectory]),
    "DEVICE": ("device", [training.train]),
    "IMITATION_EPOCH_COUNT": ("epochs", [training.imitate]),
    "LARGE_IMITATION_EPOCH_COUNT": ("epochs", [training.imitate_large]),
    "HOST": ("host", [web.serve]),
    "PORT": ("port", [web.serve]),
    "ROUND_COUNT": ("round_count", [time_kernel, time_environment, time_batched, time_overhead, time_mcts]),
    "SLOW_ROUND_COUNT": ("round_count", [time_scaling, time_solver]),
    "BENCHMARK_PARTICIPANT_COUNT": ("participant_count", [compare_efforts]),
    "BENCHMARK_GAME_COUNT": ("game_count", [time_workflows]),
    "MCTS_SIMULATION_COUNT": ("simulation_count", [time_mcts]),
    "LOAD_TEST_PARTICIPANT_COUNT": ("participant_count", [measure_latencies]),
    "LOAD_TEST_SECONDS": ("duration_seconds", [measure_latencies]),
    "LADDER_GAME_COUNT": ("game_count", [build_ladder]),
}


def test_cli_defaults_equal_library_defaults():
    constants = {name: value for name, value in vars(defaults).items() if name.isupper()}
    assert constants.keys() == LIBRARY_PARAMETERS.keys()
    for constant_name, (parameter_name, functions) in LIBRARY_PARAMETERS.items():
        for function in functions:
            expected = inspect.signature(function).parameters[parameter_name].default
            assert constants[constant_name] == expected, f"{constant_name} differs from {function.__name__}"
