"""A form of questions, whose answers become columns of the table of participants."""

import reprlib
from typing import Annotated, Literal, Self, override

from pydantic import Field, model_validator

from experiments.web.experiment.block_config import BlockConfig, ColumnName, TomlTable
from experiments.web.experiment.state import DONE, SessionState
from experiments.web.experiment.tables import sanitise_text
from experiments.web.experiment.task import Answer, JsonObject, Task, Transition, validate_integer_choice
from fourinarow_env import InputError

# These limits keep a completed form below the size limit of a request.
_MAX_QUESTION_COUNT = 50
_MAX_TEXT_QUESTION_COUNT = 8
_MAX_TEXT_LENGTH = 1000
_MAX_MAGNITUDE = 1e9  # of a number


class _Question(TomlTable):
    """A choice is exported as its option's text, and a scale as its option's number, from 1."""

    name: Annotated[ColumnName, Field(alias="name")]
    kind: Annotated[Literal["choice", "scale", "number", "text"], Field(alias="kind")]
    text: Annotated[str, Field(alias="text", exclude=True)]
    options: Annotated[list[str], Field(alias="options")] = []
    minimum: Annotated[float | None, Field(alias="min", ge=-_MAX_MAGNITUDE)] = None
    maximum: Annotated[float | None, Field(alias="max", le=_MAX_MAGNITUDE)] = None
    is_required: Annotated[bool, Field(alias="required", exclude=True)] = True

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        if self.kind in ("choice", "scale") and len(self.options) < 2:
            raise ValueError(f"has the kind {self.kind!r}, which requires at least 2 options")
        if self.kind in ("number", "text") and self.options:
            raise ValueError(f"has the kind {self.kind!r}, which takes no options")
        if self.kind != "number" and (self.minimum, self.maximum) != (None, None):
            raise ValueError(f"has the kind {self.kind!r}, which takes no min or max")
        minimum, maximum = self._get_bounds()
        if minimum > maximum:
            raise ValueError(f"has min = {minimum:g}, which exceeds max = {maximum:g}")
        return self

    def build_view(self) -> JsonObject:
        """Return the question with the constraints that the page enforces."""
        minimum, maximum = self._get_bounds()
        constraints = {"required": self.is_required, "min": minimum, "max": maximum, "max_length": _MAX_TEXT_LENGTH}
        return {"kind": self.kind, "text": self.text, "options": self.options} | constraints

    def parse_value(self, value: object) -> str | float | None:
        """Convert the page's `value` to the exported one, or raise `InputError`."""
        if value is None and not self.is_required:
            return None
        if self.options:
            option_index = validate_integer_choice(self.name, value, range(len(self.options)))
            return option_index + 1 if self.kind == "scale" else self.options[option_index]
        if self.kind == "text":
            if not isinstance(value, str) or len(value) > _MAX_TEXT_LENGTH:
                raise InputError(f"{self.name} must be text of at most {_MAX_TEXT_LENGTH} characters")
            return sanitise_text(value)
        minimum, maximum = self._get_bounds()
        if isinstance(value, bool) or not isinstance(value, int | float) or not minimum <= value <= maximum:
            raise InputError(f"{self.name} must be a number from {minimum:g} to {maximum:g}, not {reprlib.repr(value)}")
        return value

    def _get_bounds(self) -> tuple[float, float]:
        minimum = -_MAX_MAGNITUDE if self.minimum is None else self.minimum
        maximum = _MAX_MAGNITUDE if self.maximum is None else self.maximum
        return minimum, maximum


class QuestionnaireConfig(BlockConfig):
    """The keys of the task `questionnaire`."""

    questions: Annotated[list[_Question], Field(alias="question", min_length=1)]

    @model_validator(mode="after")
    def _validate_question_counts(self) -> Self:
        text_count = sum(question.kind == "text" for question in self.questions)
        if len(self.questions) > _MAX_QUESTION_COUNT or text_count > _MAX_TEXT_QUESTION_COUNT:
            raise ValueError(
                f"a questionnaire has at most {_MAX_QUESTION_COUNT} questions, {_MAX_TEXT_QUESTION_COUNT} of them of "
                f"the kind 'text', not {len(self.questions)} and {text_count}. Divide it into several blocks"
            )
        return self


class QuestionnaireTask(Task[QuestionnaireConfig]):
    """One form, whose answer is a list with a value for each question."""

    config_type = QuestionnaireConfig

    @override
    def get_participant_column_names(self) -> list[str]:
        return [question.name for question in self.config.questions]

    @override
    def build_view(self, state: SessionState) -> JsonObject:
        questions = [question.build_view() for question in self.config.questions]
        return {"text": self.config.instructions, "questions": questions}

    @override
    def apply_answer(self, state: SessionState, answer: Answer) -> Transition:
        questions = self.config.questions
        values = answer.get_list(len(questions))
        answers = {
            question.name: question.parse_value(value) for question, value in zip(questions, values, strict=True)
        }
        return Transition(state.replace_fields(phase=DONE), {"answers": answers})

    @staticmethod
    @override
    def summarise_participant(records: list[JsonObject]) -> JsonObject:
        return {name: value for record in records for name, value in record["answers"].items()}
