"""The researcher's view of who has started, finished or stalled."""

import datetime

from experiments.web.experiment.config import Experiment
from experiments.web.experiment.database import ParticipantActivity
from experiments.web.experiment.state import DONE
from experiments.web.experiment.task import JsonObject

_STALL_MINUTES = 10


def build_progress_view(experiment: Experiment, participants: list[ParticipantActivity]) -> JsonObject:
    """Return the data of the researcher's page, with one row for each of `participants`."""
    now = datetime.datetime.now(datetime.UTC)
    return {
        "title": experiment.config.title,
        "max_participants": experiment.config.max_participants,
        "stall_minutes": _STALL_MINUTES,
        "currency": experiment.config.currency,
        "participants": [_describe_participant(experiment, participant, now) for participant in participants],
    }


def _describe_participant(
    experiment: Experiment, participant: ParticipantActivity, now: datetime.datetime
) -> JsonObject:
    state = participant.state
    last_activity = participant.last_answer or participant.joined
    row = {
        "participant": state.participant_id,
        "status": state.status,
        "group": state.group,
        "bonus": state.bonus,
        "joined": participant.joined,
        "last_activity": last_activity,
    }
    if state.phase == DONE:
        return row
    stall_duration = datetime.timedelta(minutes=_STALL_MINUTES)
    is_stalled = last_activity is None or now - datetime.datetime.fromisoformat(last_activity) > stall_duration
    order = experiment.get_order(state)
    return row | {
        "status": "stalled" if is_stalled else "active",
        "task": experiment.config.blocks[state.block_index].task,
        "part": order.index(state.block_index) + 1,
        "parts": len(order),
    }
