"""A running experiment. It connects the pure state machine in `session` to the database."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence

from experiments.web.experiment import session
from experiments.web.experiment.config import Experiment
from experiments.web.experiment.database import AccessDeniedError, ExperimentDatabase
from experiments.web.experiment.group_commit import GroupCommitter
from experiments.web.experiment.progress import build_progress_view
from experiments.web.experiment.schedule import sample_assignment
from experiments.web.experiment.state import DONE, PAIRING, WAITING, SessionState
from experiments.web.experiment.tables import sanitise_text
from experiments.web.experiment.task import Answer, JsonObject, Transition
from experiments.web.experiment.wait_tracker import WaitTracker
from fourinarow_env.runtime.rng import derive_seed

_MAX_LINK_VALUE_LENGTH = 200


class ExperimentService:
    """The operations of the API. Each returns a view only after the state that it describes is on disk.

    A step is optimistic: it reads the state, computes the transition outside the transaction, so that a slow opponent
    delays nobody else, and stores it only if the state is unchanged.

    Attributes:
        researcher_token: The secret that grants access to `get_progress`.
    """

    def __init__(self, experiment: Experiment, database: ExperimentDatabase) -> None:
        """Bind `database` to `experiment`, or raise `InputError` if it has the answers of another."""
        fingerprint = experiment.compute_fingerprint()
        with database.begin_transaction():
            secret_seed = database.bind_fingerprint(fingerprint)
            self.researcher_token = database.ensure_researcher_token()
        self._seed = secret_seed if experiment.config.seed is None else experiment.config.seed
        self._experiment = experiment
        self._database = database
        self._committer = GroupCommitter(database)
        self._wait_tracker = WaitTracker()

    async def join(self, participant_id: str, key: str, link_parameters: Mapping[str, str]) -> JsonObject:
        """Start or resume a session. A new participant's `link_parameters` are stored if the experiment keeps them."""
        await self._committer.run_operation(lambda: self._register_participant(participant_id, key, link_parameters))
        return session.build_view(self._experiment, await self._read_state(participant_id, key))

    async def submit_answer(self, participant_id: str, key: str, step: int, answer: Answer) -> JsonObject:
        """Store `answer` if `step` is the current one, and return the next view. This is idempotent."""
        while True:
            state = await self._read_state(participant_id, key)
            if state.step != step:
                return session.build_view(self._experiment, state)
            transition = await self._apply_answer(state, answer)
            if await self._store_transitions([state], [transition]):
                return session.build_view(self._experiment, transition.state)

    async def poll(self, participant_id: str, key: str) -> JsonObject:
        """Advance a session that waits for another participant, if it can. The view has the seconds `waited`."""
        state = await self._read_state(participant_id, key)
        if state.phase not in (PAIRING, WAITING):
            return session.build_view(self._experiment, state)
        waited_seconds = self._wait_tracker.record_poll(state)
        if state.phase == PAIRING and (partner := self._wait_tracker.take_partner(state)):
            states = [state, partner]
            transitions = session.start_match(self._experiment, states)
        elif transition := session.apply_wait(self._experiment, state, waited_seconds):
            states = [state]
            transitions = [transition]
        else:
            return session.build_view(self._experiment, state) | {"waited": waited_seconds}
        # After a conflict the view is unchanged, so the page polls again.
        is_stored = await self._store_transitions(states, transitions)
        return session.build_view(self._experiment, transitions[0].state if is_stored else state)

    async def get_progress(self, token: str) -> JsonObject:
        """Return the researcher's view, or raise `AccessDeniedError` unless `token` is `researcher_token`."""
        if not secrets.compare_digest(token.encode(errors="replace"), self.researcher_token.encode()):
            raise AccessDeniedError(
                "This page is private. Open it with the link that the server prints when it starts."
            )
        participants = await self._committer.run_operation(self._database.read_participants)
        return build_progress_view(self._experiment, participants)

    def _register_participant(self, participant_id: str, key: str, link_parameters: Mapping[str, str]) -> None:
        if not self._database.has_participant(participant_id):
            if self._database.count_participants() >= self._experiment.config.max_participants:
                raise AccessDeniedError("This study is full. Please return it on the site where you found it.")
            self._database.add_participant(self._create_state(participant_id, link_parameters))
        self._database.bind_key(participant_id, key)

    def _create_state(self, participant_id: str, link_parameters: Mapping[str, str]) -> SessionState:
        state = SessionState(participant_id=participant_id, seed=derive_seed(self._seed, participant_id))
        counts = self._database.count_assignments()
        assignment = sample_assignment(self._experiment.orders_by_group, counts, state.make_rng("assignment"))
        kept_parameters = {
            name: sanitise_text(link_parameters.get(name, ""))[:_MAX_LINK_VALUE_LENGTH]
            for name in self._experiment.config.link_parameters
        }
        state = state.replace_fields(link_parameters=kept_parameters, **assignment._asdict())
        return state.start_block(self._experiment.get_order(state)[0])

    async def _apply_answer(self, state: SessionState, answer: Answer) -> Transition:
        # Switching threads costs more than most steps do.
        if state.phase != DONE and self._experiment.tasks[state.block_index].is_slow():
            return await asyncio.to_thread(session.apply_answer, self._experiment, state, answer)
        return session.apply_answer(self._experiment, state, answer)

    async def _read_state(self, participant_id: str, key: str) -> SessionState:
        state = await self._committer.run_operation(lambda: self._database.read_state(participant_id, key))
        return state.replace_fields(seed=derive_seed(self._seed, participant_id))

    async def _store_transitions(self, states: Sequence[SessionState], transitions: Sequence[Transition]) -> bool:
        return await self._committer.run_operation(lambda: self._database.add_transitions(states, transitions))
