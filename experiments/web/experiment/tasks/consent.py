"""A consent form. Declining ends the session."""

from typing import Annotated, override

from pydantic import Field

from experiments.web.experiment.block_config import STANDARD_EARLY_EXIT_TEXT, ScreeningBlockConfig
from experiments.web.experiment.state import DONE, SessionState
from experiments.web.experiment.task import Answer, JsonObject, Task, Transition

_DECLINE = 0
_AGREE = 1


class ConsentConfig(ScreeningBlockConfig):
    """The keys of the task `consent`. The form is its `instructions`, for which there is no standard text."""

    instructions: Annotated[str, Field(alias="instructions", exclude=True, min_length=1)]
    exit_message: Annotated[str, Field(alias="exit_message", exclude=True)] = (
        f"You have chosen not to take part. {STANDARD_EARLY_EXIT_TEXT}"
    )


class ConsentTask(Task[ConsentConfig]):
    """One screen, on which the participant agrees or declines."""

    config_type = ConsentConfig

    @override
    def build_view(self, state: SessionState) -> JsonObject:
        return {"text": self.config.instructions}

    @override
    def apply_answer(self, state: SessionState, answer: Answer) -> Transition:
        has_agreed = answer.get_integer((_DECLINE, _AGREE)) == _AGREE
        next_state = state.replace_fields(phase=DONE, early_exit=None if has_agreed else "declined")
        # The form can be edited later, so the record keeps the version that this participant read.
        return Transition(next_state, {"agreed": has_agreed, "text": self.config.instructions})

    @staticmethod
    @override
    def summarise_participant(records: list[JsonObject]) -> JsonObject:
        return {"consented": records[-1]["received"] if records[-1]["agreed"] else None}
