"""The tasks of an experiment, one per module. `experiments.web.experiment.task` defines their interface."""

from typing import Any

from experiments.web.experiment.task import Task
from experiments.web.experiment.tasks.choices import ChoicesTask
from experiments.web.experiment.tasks.consent import ConsentTask
from experiments.web.experiment.tasks.evaluations import EvaluationsTask
from experiments.web.experiment.tasks.games import GamesTask
from experiments.web.experiment.tasks.instructions import InstructionsTask
from experiments.web.experiment.tasks.memory import MemoryTask
from experiments.web.experiment.tasks.paired_games import PairedGamesTask
from experiments.web.experiment.tasks.puzzles import PuzzlesTask
from experiments.web.experiment.tasks.questionnaire import QuestionnaireTask
from experiments.web.experiment.tasks.quiz import QuizTask
from experiments.web.experiment.tasks.single_moves import SingleMovesTask
from experiments.web.experiment.tasks.turing import TuringTask

# The keys are the values of `task` in a TOML file and in stored records.
TASKS: dict[str, type[Task[Any]]] = {
    "consent": ConsentTask,
    "instructions": InstructionsTask,
    "quiz": QuizTask,
    "questionnaire": QuestionnaireTask,
    "games": GamesTask,
    "paired_games": PairedGamesTask,
    "choices": ChoicesTask,
    "evaluations": EvaluationsTask,
    "single_moves": SingleMovesTask,
    "puzzles": PuzzlesTask,
    "memory": MemoryTask,
    "turing": TuringTask,
}
