"""A comprehension check. A participant who fails every attempt is screened out."""

from typing import Annotated, Self, override

from pydantic import Field, model_validator

from experiments.web.experiment.block_config import (
    RULES_TEXT,
    STANDARD_EARLY_EXIT_TEXT,
    Diagram,
    ScreeningBlockConfig,
    TomlTable,
    serialize_diagram,
)
from experiments.web.experiment.state import DONE, SessionState
from experiments.web.experiment.task import Answer, JsonObject, Task, Transition, validate_integer_choice

_STANDARD_INSTRUCTIONS = f"Please answer these questions about the rules. As a reminder: {RULES_TEXT}"
_STANDARD_QUESTIONS = [
    {
        "text": "Where can you place a stone?",
        "options": ["Only in the lowest empty square of a column", "On any empty square", "Only next to another stone"],
        "answer": "On any empty square",
    },
    {
        "text": "How many stones in a row win the game?",
        "options": ["Three", "Four", "Five"],
        "answer": "Four",
    },
    {
        "text": "Who has won this game?",
        "board": "......O.. ...XXO... ...XOX... ...O.....",
        "options": ["Black", "White", "Nobody yet"],
        "answer": "White",
    },
]


class _Question(TomlTable):
    text: Annotated[str, Field(alias="text")]
    diagram: Annotated[Diagram, Field(alias="board")] = ""
    options: Annotated[list[str], Field(alias="options", min_length=2)]
    correct_option: Annotated[str, Field(alias="answer")]

    @model_validator(mode="after")
    def _validate_answer(self) -> Self:
        if self.options.count(self.correct_option) != 1:
            raise ValueError(f"has the answer {self.correct_option!r}, which must occur once in {self.options}")
        return self

    def build_view(self) -> JsonObject:
        """Return the question without its answer."""
        board = serialize_diagram(self.diagram)
        if board:
            board = {"marks": board["marks"]}  # the winner and the winning line could be the answer
        return {"kind": "choice", "text": self.text, "board": board, "options": self.options, "required": True}


class QuizConfig(ScreeningBlockConfig):
    """The keys of the task `quiz`."""

    questions: Annotated[list[_Question], Field(alias="question", exclude=True, min_length=1)] = [
        _Question.model_validate(question) for question in _STANDARD_QUESTIONS
    ]
    attempt_count: Annotated[int, Field(alias="attempts", ge=1, le=100)] = 2
    exit_message: Annotated[str, Field(alias="exit_message", exclude=True)] = (
        f"Some of your answers were incorrect, so you cannot continue. {STANDARD_EARLY_EXIT_TEXT}"
    )


class QuizTask(Task[QuizConfig]):
    """One form per attempt, whose answer is the index of an option for each question."""

    config_type = QuizConfig

    @override
    def get_design(self) -> JsonObject:
        return {"questions": [len(question.options) for question in self.config.questions]}

    @override
    def build_view(self, state: SessionState) -> JsonObject:
        return {
            "text": self.config.instructions or _STANDARD_INSTRUCTIONS,
            "questions": [question.build_view() for question in self.config.questions],
            "attempt": state.trial_index + 1,
            "attempts": self.config.attempt_count,
        }

    @override
    def apply_answer(self, state: SessionState, answer: Answer) -> Transition:
        questions = self.config.questions
        selected_options = []
        for question, value in zip(questions, answer.get_list(len(questions)), strict=True):
            option_index = validate_integer_choice("option", value, range(len(question.options)))
            selected_options.append(question.options[option_index])
        has_passed = selected_options == [question.correct_option for question in questions]
        record = {"answers": selected_options, "score": int(has_passed)}
        if has_passed:
            return Transition(state.replace_fields(phase=DONE), record)
        if state.trial_index + 1 == self.config.attempt_count:
            return Transition(state.replace_fields(phase=DONE, early_exit="screened_out"), record)
        return Transition(state.replace_fields(trial_index=state.trial_index + 1), record)

    @staticmethod
    @override
    def summarise_participant(records: list[JsonObject]) -> JsonObject:
        return {"quiz_failures": sum(not record["score"] for record in records)}
