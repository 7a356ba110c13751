"""The participants whose pages are polling while they wait for another participant."""

import dataclasses
import time

from experiments.web.experiment.state import PAIRING, SessionState

# A page polls twice a second. After a longer gap it was closed or disconnected, or the server was unreachable.
_MAX_POLL_GAP_SECONDS = 5


@dataclasses.dataclass
class _Wait:
    state: SessionState
    start_time: float
    last_poll_time: float


class WaitTracker:
    """Measures uninterrupted waits. It is not stored, so an outage never counts against the partner who is awaited."""

    def __init__(self) -> None:
        self._waits_by_participant: dict[str, _Wait] = {}

    def record_poll(self, state: SessionState) -> float:
        """Record a poll, and return the seconds for which its participant has been polling in this same `state`."""
        now = time.monotonic()
        wait = self._waits_by_participant.get(state.participant_id)
        if wait is None or wait.state != state or now - wait.last_poll_time > _MAX_POLL_GAP_SECONDS:
            wait = _Wait(state, start_time=now, last_poll_time=now)
            self._waits_by_participant[state.participant_id] = wait
        wait.last_poll_time = now
        return now - wait.start_time

    def take_partner(self, state: SessionState) -> SessionState | None:
        """Return the longest-waiting other participant in the block and group of `state`, and remove both waits."""
        now = time.monotonic()
        candidates = [
            wait
            for wait in self._waits_by_participant.values()
            if wait.state.phase == PAIRING
            and (wait.state.block_index, wait.state.group) == (state.block_index, state.group)
            and wait.state.participant_id != state.participant_id
            and now - wait.last_poll_time <= _MAX_POLL_GAP_SECONDS
        ]
        if not candidates:
            return None
        partner = min(candidates, key=lambda wait: wait.start_time).state
        del self._waits_by_participant[partner.participant_id]
        del self._waits_by_participant[state.participant_id]
        return partner
