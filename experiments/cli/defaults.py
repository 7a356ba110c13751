"""The library's default values, for the options that expose them.

They are copies, because importing the library would slow `fourinarow --help`. A test asserts that they are equal.
"""

SEED = 0

# Fitting and scoring
MODEL = "main"
EFFORT = "default"
ENGINE = "auto"
LEADERBOARD_EFFORT = "quick"
IBS_REPEATS = 50
MAX_MISSES = 100_000
RECOVERY_MOVE_COUNT = 150
RECOVERY_PLAYER_COUNT = 40
MODEL_RECOVERY_PLAYER_COUNT = 20
RELIABILITY_METHOD = "split_half"
RELIABILITY_PRIOR = "population"

# Power
POWER_DESIGN = "within"
POWER_POPULATION = "published"
POWER_STABILITY = 0.75
POWER_PARTICIPANT_COUNTS = (10, 20, 40, 80, 160)
POWER_MOVE_COUNTS = (50, 150, 450)
POWER_EFFORT = "quick"

# Analysis and data
SAMPLE_COUNT = 200
METRICS_MAX_NODES = 1_000_000
GAZE_SMOOTHING = 0.5
GAZE_MAX_OFFSET = 10
GAZE_TIME_UNIT = "s"
ATTENTION_PLY_COUNT = 10
CONVERSION_FORMAT = "ours"
SIMULATION_GAME_COUNT = 100
SIMULATION_PARTICIPANT_IDS = ("first", "second")

# Games and training
EVALUATION_GAME_COUNT = 1000
TOURNAMENT_GAME_COUNT = 100
DEVICE = "auto"
IMITATION_EPOCH_COUNT = 10
EMULATOR_BATCH_COUNT = 20_000
EMULATOR_SIZE = "small"

# Web server
HOST = "127.0.0.1"
PORT = 8000

# Benchmarks and packaged data
ROUND_COUNT = 9
SLOW_ROUND_COUNT = 3  # for benchmarks whose rounds are long
BENCHMARK_PARTICIPANT_COUNT = 10
MCTS_SIMULATION_COUNT = 1000
LOAD_TEST_PARTICIPANT_COUNT = 50
LOAD_TEST_SECONDS = 10
LADDER_GAME_COUNT = 100
