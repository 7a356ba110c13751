"""The calls that created the examples in `format_1`, and that resume them. They use released names only."""

import dataclasses
from pathlib import Path

from starlette.testclient import TestClient

import agents
import fitting
from experiments import training
from experiments.tournaments import tournament
from experiments.web.experiment.routes import create_experiment_app
from fourinarow_env import Board, choose_move

EXAMPLES_DIRECTORY = Path(__file__).parent / "format_1"
MOVES_PATH = EXAMPLES_DIRECTORY / "simulated_moves.csv"

FIT_SETTINGS = fitting.Settings(
    scouting_evaluations=4, approach_evaluations=20, posterior_steps=1, population_rounds=1, repeats=2, final_repeats=3
)
TRAINING_SETTINGS = training.Settings(channels=4, rounds=1, boards=4, batch_size=64, evaluation_games=10)
STEPS_PER_ROLLOUT = 128


def run_study(directory, models):
    return fitting.fit(
        MOVES_PATH, models, out=directory, participants=["007", "p10"], fold=1, settings=FIT_SETTINGS, seed=3, jobs=1
    )


def run_study_with_prior(directory):
    return fitting.fit(MOVES_PATH, out=directory, prior="population", fold=2, settings=FIT_SETTINGS, seed=4, jobs=1)


def run_tournament(directory, agent_names):
    return tournament(agent_names, 6, out=directory, seed=5)


def run_training(directory, rollout_count):
    return training.train(
        directory,
        ["random", "self"],
        steps=rollout_count * STEPS_PER_ROLLOUT,
        evaluate_on="random",
        settings=TRAINING_SETTINGS,
        seed=6,
        device="cpu",
    )


@dataclasses.dataclass
class ExperimentClient:
    """One participant's browser, which answers every trial deterministically."""

    config_path: Path
    participant: str

    def __post_init__(self):
        self.client = TestClient(create_experiment_app(self.config_path), "http://localhost")
        self.view = self.post("join")

    def post(self, route, **body):
        response = self.client.post(f"/api/{route}", json={"participant": self.participant, "key": "a" * 32, **body})
        response.raise_for_status()
        return response.json()

    def submit_answer(self):
        self.view = self.post("answer", step=self.view["step"], answer=self.choose_answer(), seconds=1.5)

    def finish_experiment(self):
        while self.view["phase"] != "done":
            self.submit_answer()

    def choose_answer(self):
        match self.view["phase"]:
            case "move":
                return choose_move(agents.make("greedy"), Board.from_text(self.view["board"]["marks"]), 0)
            case "choice":
                return self.view["options"][-1]
            case "rating":
                return 6
        return None
