"""The base of the tasks that present a shuffled sample of stimuli, one per trial."""

import abc
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from experiments.web.experiment.block_config import TimedBlockConfig
from experiments.web.experiment.state import DONE, INTRO, SessionState
from experiments.web.experiment.task import Answer, JsonObject, Task, Transition
from experiments.web.experiment.time_limits import sample_time_limit
from fourinarow_env import InputError

_FEEDBACK = "feedback"


class TrialsBlockConfig(TimedBlockConfig):
    """The keys of a block of trials."""

    trial_count: Annotated[int | None, Field(alias="trials", ge=1)] = None


class PositionsBlockConfig(TrialsBlockConfig):
    """The keys of a block of trials on set boards."""

    positions_file: Annotated[str, Field(alias="positions", exclude=True)] = ""  # empty for the standard positions

    def get_positions_path(self, directory: Path) -> Path | None:
        """Return the file of positions, which is relative to `directory`, or None for the standard positions."""
        return directory / self.positions_file if self.positions_file else None


class TrialTask[Config: TrialsBlockConfig, Stimulus](Task[Config]):
    """A task whose trials each pass through `phases`, and then through a feedback screen if there is one.

    Attributes:
        phases: The screens of a trial. Only the last takes an answer, and the time limit applies to it.
        standard_instructions: The text before the block, unless `config` has another.
        trial_count: The number of trials per participant.
    """

    phases: ClassVar[Sequence[str]]
    standard_instructions: ClassVar[str]

    def __init__(self, config: Config, directory: Path) -> None:
        super().__init__(config, directory)
        self._stimuli = self.load_stimuli(directory)
        self.trial_count = config.trial_count or len(self._stimuli)
        if self.trial_count > len(self._stimuli):
            raise InputError(f"there are only {len(self._stimuli)} positions for {self.trial_count} trials")

    @abc.abstractmethod
    def load_stimuli(self, directory: Path) -> Sequence[Stimulus]:
        """Read the stimuli, which must be serializable as JSON, from files relative to `directory`."""

    @abc.abstractmethod
    def build_trial_view(self, state: SessionState, stimulus: Stimulus) -> JsonObject:
        """Return what the page needs to display `stimulus` in one of `phases`."""

    @abc.abstractmethod
    def build_record(self, state: SessionState, stimulus: Stimulus, answer: Answer, *, is_timeout: bool) -> JsonObject:
        """Validate `answer` to `stimulus`, and return what to store. If `is_timeout`, the answer is missing or late."""

    def has_feedback(self) -> bool:
        """Return whether the participant is told the `score` of each trial."""
        return False

    def get_design(self) -> JsonObject:
        """Return the number of trials and the stimuli."""
        return {"trials": self.trial_count, "questions": self._stimuli}

    def build_view(self, state: SessionState) -> JsonObject:
        """Return the instructions, the current trial, or its feedback."""
        if state.phase == INTRO:
            text = self.config.instructions or self.standard_instructions
            return {"text": text, "limits": sorted(set(self.config.time_limits))}
        view: JsonObject = {"number": state.trial_index + 1, "of": self.trial_count}
        if state.phase == _FEEDBACK:
            return view | {"correct": bool(state.reward)}
        if state.phase == self.phases[-1]:
            view["limit"] = self._get_time_limit(state)
        return view | self.build_trial_view(state, self._stimuli[self.get_stimulus_index(state)])

    def apply_answer(self, state: SessionState, answer: Answer) -> Transition:
        """Advance to the next screen, and record the answer on the last of `phases`."""
        if state.phase == _FEEDBACK:
            return Transition(self._advance_trial(state), {})
        if state.phase != self.phases[-1]:
            screens = [INTRO, *self.phases]
            return Transition(state.replace_fields(phase=screens[screens.index(state.phase) + 1]), {})

        time_limit = self._get_time_limit(state)
        is_timeout = answer.is_timeout(time_limit)
        stimulus = self._stimuli[self.get_stimulus_index(state)]
        record = self.build_record(state, stimulus, answer, is_timeout=is_timeout)
        record |= {"time_limit": time_limit, "timeout": is_timeout}
        if self.has_feedback():
            return Transition(state.replace_fields(phase=_FEEDBACK, reward=record["score"]), record)
        return Transition(self._advance_trial(state), record)

    def get_stimulus_index(self, state: SessionState) -> int:
        """Return the index of the current trial's stimulus in its file."""
        return int(state.make_rng("order").permutation(len(self._stimuli))[state.trial_index])

    def _advance_trial(self, state: SessionState) -> SessionState:
        if state.trial_index + 1 == self.trial_count:
            return state.replace_fields(phase=DONE)
        return state.replace_fields(phase=self.phases[0], trial_index=state.trial_index + 1)

    def _get_time_limit(self, state: SessionState) -> float | None:
        return sample_time_limit(self.config.time_limits, state.seed, state.block_index, state.trial_index)
