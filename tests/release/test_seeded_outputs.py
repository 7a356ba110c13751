"""Seeded results equal those of version 0.1.0, which `seeded_outputs.json` records from commit e47d077.

A failure means that users can no longer reproduce their results, usually because a label of `derive_seed` changed.
Integers and strings must be equal, and floats must agree to `RELATIVE_TOLERANCE`. Results that depend on the CPU
(PyBADS searches and trained weights) are excluded.

To add a case, define it and run `python -m tests.release.test_seeded_outputs`, which records only missing cases.
"""

import functools
import json
import tempfile
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import pandas as pd
import pytest

import agents
import fitting
import fourinarow_env
from agents.cognitive import read_searches, trace
from experiments import analysis, web
from experiments.evaluation import evaluate
from experiments.recovery import recover
from experiments.simulation import simulate
from experiments.tournaments import tournament
from fourinarow_env import Board, Pool, legal_mask, make_seeds, play_games

TABLE_PATH = Path(__file__).with_name("seeded_outputs.json")
RELATIVE_TOLERANCE = 1e-7
ABSOLUTE_TOLERANCE = 1e-9
TOURNAMENT_TOLERANCE = 1e-4  # ratings are only as precise as the stopping criterion of their optimiser
SEED = 7
BATCHES_BEFORE_PYBADS = 43
RANDOM = agents.make("random")
PLAYERS = {
    "ann": agents.Cognitive(stop_probability=0.3, drop_rate=0.1, lapse_rate=0.1),
    "bob": agents.Cognitive(stop_probability=0.8, drop_rate=0.4, lapse_rate=0.2),
}
ANN = PLAYERS["ann"]
BOB = PLAYERS["bob"]
SOLVER_AGENTS = ("perfect", "opt_rand")
SETTINGS = fitting.Settings(
    scouting_evaluations=4,
    approach_evaluations=4,
    bads_evaluations=1,
    posterior_steps=2,
    population_rounds=1,
    repeats=2,
    final_repeats=2,
)
EXPERIMENT = """
seed = 7
[[block]]
task = "games"
games = 4
time_limits = [5, 10, 15, 20, 25]
[[block]]
task = "choices"
trials = 3
[[block]]
task = "evaluations"
trials = 2
"""

CASES = {}


def register_case(function):
    CASES[function.__name__.removeprefix("compute_")] = function
    return function


def to_json_value(value):
    if isinstance(value, pd.DataFrame):
        return {column: to_json_value(value[column].tolist()) for column in value}
    if isinstance(value, dict):
        return {key: to_json_value(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic | pd.Series):
        return to_json_value(value.tolist())
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    if pd.isna(value):
        return None
    return value


def assert_matches(actual, expected, path, tolerance=RELATIVE_TOLERANCE):
    """Compare recursively. A dictionary may have gained keys, so that a table can gain columns."""
    if isinstance(expected, dict):
        for key, item in expected.items():
            assert key in actual, f"{path} has no {key!r}"
            assert_matches(actual[key], item, f"{path}.{key}", tolerance)
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, item in enumerate(expected):
            assert_matches(actual[index], item, f"{path}[{index}]", tolerance)
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=tolerance, abs=ABSOLUTE_TOLERANCE), path
    else:
        assert actual == expected, path


def get_attributes(result, *names):
    return {name: getattr(result, name) for name in names}


@functools.cache
def get_boards(stone_count):
    """Return four positions of random games, each with `stone_count` stones."""
    games = play_games(RANDOM, RANDOM, 200, seed=SEED)
    return games.positions()[games.moves[:, stone_count] >= 0, stone_count][:4]


def get_mixed_boards():
    return np.concatenate([get_boards(2), get_boards(7), get_boards(14)])


@functools.cache
def get_trials():
    return simulate(ANN, BOB, 3, names=tuple(PLAYERS), seed=SEED, progress=False).trials


def get_trials_without_folds():
    return fitting.read_trials(fitting.trials_frame(get_trials()).drop(columns="fold", errors="ignore"))


@functools.cache
def get_study():
    fits = pd.DataFrame({"participant": name, **vars(player)} for name, player in PLAYERS.items())
    return analysis.load_study(fits, get_trials(), samples=20, seed=SEED, progress=False)


def simulate_noisy_response(stimuli, rng):
    return stimuli + rng.integers(3, size=len(stimuli))


def simulate_skewed_response(stimuli, rng):
    return stimuli + rng.binomial(2, 0.3, size=len(stimuli))


def build_lapse_model():
    policy = functools.partial(agents.Cognitive, stop_probability=1)
    return fitting.Model("lapse", policy, [fitting.Parameter("lapse_rate", 0.1, 0.9)])


def run_fit(model, **options):
    fits = fitting.fit(get_trials(), model, settings=SETTINGS, seed=SEED, jobs=1, progress=False, **options)
    return fits.drop(columns=["seconds", "posterior"], errors="ignore")


@register_case
def compute_seeds():
    return [make_seeds(0, 3), make_seeds(SEED, 3, 5), make_seeds(2**40, 2)]


@register_case
def compute_games():
    return get_attributes(play_games(ANN, RANDOM, 3, seed=SEED), "moves", "winners")


@register_case
def compute_pools():
    pool = Pool([ANN, Pool([BOB, RANDOM])], weights=[1, 2])
    return {
        "draws": [[ANN, BOB, RANDOM].index(pool.draw(seed)) for seed in range(12)],
        "moves": play_games(pool, agents.humans([0, 1]), 4, seed=SEED).moves,
        "staircase": [agents.Staircase().opponent(rng=seed) for seed in range(4)],
    }


@register_case
def compute_single_moves():
    def choose_legal_move(board, rng):
        return rng.choice(board.legal_moves)

    return {
        "choose_move": [fourinarow_env.choose_move(ANN, Board(), rng=seed) for seed in range(6)],
        "as_policy": fourinarow_env.as_policy(choose_legal_move).sample(get_boards(7), make_seeds(SEED, 4)),
        "move_probabilities": fourinarow_env.move_probabilities(ANN, get_boards(7)[:1], 20, SEED),
    }


@register_case
def compute_gymnasium_episodes():
    environment = gymnasium.make("FourInARow-v0", opponent=Pool([ANN, RANDOM]))
    environment.reset(seed=SEED)
    steps = []
    for _ in range(25):
        action = environment.unwrapped.action_masks().argmax()
        _, reward, terminated, _, _ = environment.step(action)
        steps.append([*environment.unwrapped.board, environment.unwrapped.seat, reward])
        if terminated:
            environment.reset()
    return steps


@register_case
def compute_vector_episodes():
    episodes = {}
    for mode in (gymnasium.vector.AutoresetMode.NEXT_STEP, gymnasium.vector.AutoresetMode.SAME_STEP):
        environment = gymnasium.make_vec("FourInARow-v0", num_envs=3, opponent=Pool([ANN, RANDOM]), autoreset_mode=mode)
        environment.reset(seed=SEED)
        rewards = []
        for _ in range(20):
            actions = legal_mask(environment.boards).argmax(axis=1)
            rewards.append(environment.step(actions)[1])
        episodes[mode.name] = {"rewards": rewards, **get_attributes(environment, "boards", "seats")}
    return episodes


@register_case
def compute_agent_moves():
    moves = {}
    for name in agents.names():
        boards = get_boards(24).repeat(3, axis=0) if name in SOLVER_AGENTS else get_mixed_boards()
        moves[name] = agents.make(name).sample(boards, make_seeds(SEED, len(boards)))
    return moves


@register_case
def compute_variant_moves():
    """Use values that differ from the main model, which several named variants equal by default."""
    specs = [
        "orientation_weights:vertical_scale=0.3,diagonal_scale=2",
        "orientation_dropping:drop_vertical=0.8,drop_diagonal=0.5",
        "type_dropping:drop_connected=0.8,drop_three=0.5",
        "opponent_scaling:opponent_scale=3",
        "triangle:w_triangle=2",
        "stopping_rule:stopping_threshold=3",
        "cognitive:noise_sd=3",
        "optimal_weights:weight_scale=0.3",
        "alphabeta:depth=2",
        "mcts:simulations=20,playouts=heuristic",
        "softmax:u_0=2,u_13=3",
        "human_net:temperature=2,trait_1=1",
    ]
    boards = get_mixed_boards()
    return {spec: agents.from_spec(spec).sample(boards, make_seeds(SEED, len(boards))) for spec in specs}


@register_case
def compute_searches():
    searches = read_searches(ANN, get_boards(7)[:2], 4, SEED, plies=2)
    return {
        **get_attributes(searches, "iterations", "nodes", "depths", "visits"),
        "count_iterations": ANN.count_iterations(get_boards(7), make_seeds(SEED, 4)),
    }


@register_case
def compute_trace():
    result = trace(ANN, Board(*get_boards(7)[0].tolist()), seed=SEED)
    fields = ("parent", "square", "ply", "value", "iteration", "determined")
    return {
        **get_attributes(result, "move", "principal_variation"),
        "dropped_count": len(result.dropped),
        "tree": {field: [getattr(node, field) for node in result.tree] for field in fields},
    }


@register_case
def compute_solver_values():
    return {
        "solve": agents.solve(np.concatenate([get_boards(18), get_boards(24)]), progress=False),
        "solve_moves": agents.solve_moves(get_boards(24), progress=False),
    }


@register_case
def compute_log_likelihood():
    return {
        f"repeats={repeats}": fitting.log_likelihood(BOB, get_trials()[:10], repeats=repeats, seed=SEED).log_probs
        for repeats in (1, 50)
    }


@register_case
def compute_score():
    score = fitting.score(get_trials(), BOB, participants=["bob"], repeats=3, seed=SEED, progress=False)
    return get_attributes(score, "nll", "nll_se", "accuracy", "log_probs", "variances")


@register_case
def compute_score_of_tied_moves():
    """The modal move of a uniform sampler is only noise, so the accuracy depends on the seed of its samples."""
    trials = simulate(RANDOM, RANDOM, 6, seed=SEED, progress=False).trials
    policy = agents.Cognitive(lapse_rate=1)
    return [fitting.score(trials, policy, repeats=1, seed=seed, progress=False).accuracy for seed in range(2)]


@register_case
def compute_score_fits():
    fits = pd.DataFrame({"participant": name, **vars(player)} for name, player in PLAYERS.items())
    return fitting.score_fits(get_trials(), fits, repeats=2, seed=SEED, jobs=1, progress=False)


@register_case
def compute_fold_assignment():
    """Identify the moves of each fold by their exact log-probabilities."""
    trials = get_trials_without_folds()
    policy = agents.make("softmax", u_0=1, u_4=0.5, u_13=2)
    return [fitting.score(trials, policy, fold=fold, seed=SEED, progress=False).log_probs for fold in range(1, 6)]


@register_case
def compute_fit_with_fixed_parameters():
    return run_fit("main", fixed=vars(BOB), fold=2)


@register_case
def compute_fit_under_given_prior():
    parameters = [fitting.Parameter("lapse_rate", 0.1, 0.9), fitting.Parameter("drop_rate", 0, 1)]
    model = fitting.Model("myopic", functools.partial(agents.Cognitive, stop_probability=1), parameters)
    return run_fit(model, prior={"lapse_rate": (0.2, 0.6), "drop_rate": (0.1, 0.5)})


@register_case
def compute_fit_under_population_prior():
    frame = fitting.trials_frame(get_trials())
    frames = [frame.assign(participant=frame.participant + str(index)) for index in range(3)]
    trials = pd.concat(frames, ignore_index=True)
    options = {"settings": SETTINGS, "seed": SEED, "jobs": 1, "progress": False}
    fits = fitting.fit(trials, build_lapse_model(), prior="population", **options)
    return fits.drop(columns=["seconds", "posterior"])


@register_case
def compute_maximum_likelihood_seeds():
    """Record the first seed and board of each batch, up to the first PyBADS evaluation, which depends on the CPU."""
    first_rows = []

    class FirstLegalPolicy:
        def __init__(self, unused):
            pass

        def sample(self, boards, seeds):
            if len(first_rows) == BATCHES_BEFORE_PYBADS:
                raise RuntimeError("all batches before PyBADS are recorded")
            first_rows.append([seeds[0], *boards[0]])
            return legal_mask(boards).argmax(axis=1)

    policy = FirstLegalPolicy(0)
    trials = simulate(policy, policy, 1, progress=False).trials
    first_rows.clear()
    model = fitting.Model("flat", FirstLegalPolicy, [fitting.Parameter("unused", 0, 1)], other_starts=[{"unused": 0.2}])
    with pytest.raises(fitting.FailedFitsError):
        fitting.fit(trials, model, participants=["first"], settings=SETTINGS, seed=SEED, jobs=1, progress=False)
    return first_rows


@register_case
def compute_simulator_estimates():
    stimuli = np.arange(3)
    simulators = [simulate_noisy_response, simulate_skewed_response]
    return {
        "likelihood": fitting.simulator_likelihood(simulators[0], stimuli, stimuli + 1, seed=SEED).log_probs,
        "entropy": fitting.entropy(simulators[0], stimuli, 10, SEED),
        "policy_entropy": fitting.entropy(BOB, get_boards(7), 5, SEED),
        "cross_entropy": fitting.cross_entropy(*simulators, stimuli, 10, SEED),
        "kl_divergence": fitting.kl_divergence(*simulators, stimuli, 10, SEED),
        "mutual_information": fitting.mutual_information(simulators, stimuli, 10, SEED),
    }


@register_case
def compute_learner_games():
    results = {}
    for name in ("opening_book", "win_stay_lose_shift"):
        learner = agents.make(name, stop_probability=0.5, lapse_rate=0.2)
        trials = simulate(learner, BOB, 4, seed=SEED, progress=False).trials
        score = fitting.score(trials, learner, participants=["first"], repeats=1, seed=SEED, progress=False)
        results[name] = {"moves": fitting.trials_frame(trials).move, "nll": score.nll}
    return results


@register_case
def compute_simulation():
    simulation = simulate(ANN, Pool([BOB, RANDOM]), 3, seed=SEED, progress=False)
    frame = fitting.trials_frame(simulation.trials)
    return {"trials": frame.drop(columns=["black", "white"]), **get_attributes(simulation, "wins", "draws")}


@register_case
def compute_evaluation():
    return evaluate(BOB, {"ann": ANN, "bob": BOB}, 60, seed=SEED, progress=False)


@register_case
def compute_tournament():
    result = tournament({**PLAYERS, "random": RANDOM}, 4, seed=SEED, jobs=1, progress=False)
    return {"games": result.games, **get_attributes(result.ratings, "table", "advantage", "draw_width")}


@register_case
def compute_tournament_with_openings():
    return tournament(["greedy", "alphabeta:depth=2"], 4, openings=3, seed=SEED, jobs=1, progress=False).games


@register_case
def compute_recovery():
    model = fitting.Model("corner", functools.partial(agents.make, "softmax"), [fitting.Parameter("u_0", -2, 2)])
    players = recover(4, 5, model=model, seed=SEED, jobs=1, progress=False).players
    return players[["true_u_0", "true_nll"]]


@register_case
def compute_study_predictions():
    study = get_study()
    return {"probabilities": study.probabilities[:3], **get_attributes(study, "entropies", "log_probs")}


@register_case
def compute_participant_metrics():
    return analysis.participant_metrics(get_study())


@register_case
def compute_player_metrics():
    return analysis.player_metrics(ANN, get_boards(18), searches=40, seed=SEED)


@register_case
def compute_move_metrics():
    return analysis.move_metrics(get_study(), max_nodes=100).drop(columns=["black", "white"])


@register_case
def compute_response_time_predictions():
    frame = fitting.trials_frame(get_trials())
    frame["response_time"] = 1 + frame.move / 10
    fits = pd.DataFrame([{"participant": "ann", **vars(ANN)}])
    study = analysis.load_study(fits, frame, samples=8, seed=SEED, progress=False)
    return analysis.predict_response_times(study, 5)


@register_case
def compute_turing_segments():
    return analysis.turing_segments(get_study())


@register_case
def compute_informative_positions():
    options = {"least_entropy": 0, "samples": 10, "seed": SEED, "progress": False}
    return analysis.informative_positions([ANN, BOB], get_boards(24), 4, **options)


@register_case
def compute_attention():
    frame = fitting.trials_frame(get_trials())
    dwell = {f"dwell_{square}": (frame.move + 7 * square) % 11 for square in range(36)}
    return {
        "prediction": analysis.predict_attention(ANN, get_boards(7)[:1], 2, 10, SEED),
        "regression": analysis.regress_attention(get_study(), frame.assign(**dwell), plies=2),
    }


@register_case
def compute_web_experiment():
    """Answer every trial of an experiment in process, then predict its judgements."""
    from starlette.testclient import TestClient

    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "experiment.toml")
        path.write_text(EXPERIMENT)
        with mock.patch("uvicorn.Server") as server_type:
            web.serve(path, port=0)
        client = TestClient(server_type.call_args.args[0].app, "http://localhost")
        caller = {"participant": "ann", "key": "a" * 32}
        view = client.post("/api/join", json=caller).json()
        thinking_times = []
        while view["phase"] != "done":
            if view["phase"] == "move":
                thinking_times.append(view["thinking"])
            body = {**caller, "step": view["step"], "answer": choose_answer(view), "seconds": 1.5}
            view = client.post("/api/answer", json=body).raise_for_status().json()
        export = web.export(path)

    # The shipped positions take seconds to solve, so predict the same ratings on later positions.
    late_positions = [[f"{mask:036b}"[::-1] for mask in board] for board in get_boards(24)[:2].tolist()]
    evaluations = export.evaluations.copy()
    evaluations[["black", "white"]] = late_positions
    return {
        "thinking_times": thinking_times,
        "moves": export.moves[["condition", "black", "white", "move"]],
        "games": export.games[["black", "white", "moves"]],
        "choices": export.choices[["black", "white", "option_1", "option_2"]],
        "evaluations": export.evaluations[["black", "white"]],
        "judgements": analysis.predict_judgements(get_study(), evaluations)[["model", "sample", "oracle"]],
    }


def choose_answer(view):
    match view["phase"]:
        case "move":
            return int(Board.from_text(view["board"]["marks"]).legal_moves[0])
        case "choice":
            return view["options"][0]
        case "rating":
            return 6
    return None


def read_table():
    return json.loads(TABLE_PATH.read_text())


def record_missing_cases():
    table = read_table()
    for name, compute in CASES.items():
        if name not in table:
            table[name] = to_json_value(compute())
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in table.items()]
    TABLE_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")


@pytest.mark.parametrize("name", CASES)
def test_seeded_output_matches_release(name):
    tolerance = TOURNAMENT_TOLERANCE if name == "tournament" else RELATIVE_TOLERANCE
    assert_matches(to_json_value(CASES[name]()), read_table()[name], name, tolerance)


def test_recorded_cases_are_all_computed():
    assert read_table().keys() == CASES.keys()


if __name__ == "__main__":
    record_missing_cases()
