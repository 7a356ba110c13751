"""The state machine of a session, as pure functions. It runs each block's task in turn, and then shows the ending."""

from urllib.parse import quote

from experiments.web.experiment.block_config import ScoredBlockConfig, TimedBlockConfig
from experiments.web.experiment.config import Experiment
from experiments.web.experiment.schema import URL_PLACEHOLDER
from experiments.web.experiment.state import DONE, INTRO, WAITING, Match, SessionState
from experiments.web.experiment.task import TIME_DECIMALS, Answer, JsonObject, Transition
from fourinarow_env import InputError

_BONUS_DECIMALS = 2  # removes the floating-point error of a sum


def build_view(experiment: Experiment, state: SessionState) -> JsonObject:
    """Return the data that the page needs to display `state`."""
    view: JsonObject = {"step": state.step, "phase": state.phase, "title": experiment.config.title}
    if state.phase == DONE:
        return view | _build_ending_view(experiment, state)
    task = experiment.tasks[state.block_index]
    order = experiment.get_order(state)
    view |= {"task": task.config.task, "part": order.index(state.block_index) + 1, "parts": len(order)}
    view |= {"practice": _is_practice(experiment, state), "track_cursor": experiment.config.tracks_cursor}
    if state.phase == INTRO and (bonus := _get_bonus_rate(experiment, state)):
        view["bonus"] = _format_amount(experiment, bonus)
        if experiment.config.max_bonus is not None:
            view["max_bonus"] = _format_amount(experiment, experiment.config.max_bonus)
    return view | task.build_view(state)


def apply_answer(experiment: Experiment, state: SessionState, answer: Answer) -> Transition:
    """Advance `state` by `answer`.

    Raises:
        InputError: `answer` is invalid in this phase, or the experiment is over.
    """
    if state.phase == DONE:
        raise InputError(f"the experiment is over, so step {state.step} accepts no answer")
    next_state, record = experiment.tasks[state.block_index].apply_answer(state, answer)
    record["response_time"] = None if answer.is_interrupted else round(answer.seconds, TIME_DECIMALS)
    if answer.dwell_times and experiment.config.tracks_cursor and not answer.is_interrupted:
        record["dwell"] = [round(seconds, TIME_DECIMALS) for seconds in answer.dwell_times]
    return _complete_step(experiment, state, Transition(next_state, record))


def apply_wait(experiment: Experiment, state: SessionState, waited_seconds: float) -> Transition | None:
    """Advance a `state` that has waited `waited_seconds` for another participant, or return None to wait on."""
    transition = experiment.tasks[state.block_index].apply_wait(state, waited_seconds)
    return _complete_step(experiment, state, transition) if transition else None


def start_match(experiment: Experiment, states: list[SessionState]) -> list[Transition]:
    """Pair the two participants with `states`, and return a transition for each. Their colours are random."""
    rng = states[0].make_rng("match")
    players = [states[index].participant_id for index in rng.permutation(len(states))]
    match = Match(players=players, seed=int(rng.integers(2**63)))
    match_id = f"{'+'.join(players)}:{states[0].block_index + 1}"
    return [
        _complete_step(
            experiment, state, Transition(state.replace_fields(phase=WAITING, match=match, match_id=match_id), {})
        )
        for state in states
    ]


def _complete_step(experiment: Experiment, state: SessionState, transition: Transition) -> Transition:
    """Add the shared keys of the record, the bonus and any change of block to a task's `transition` from `state`."""
    record: JsonObject = {
        "block": state.block_index + 1,
        "number": state.trial_index + 1,
        "phase": state.phase,
        "task": experiment.config.blocks[state.block_index].task,
        "practice": _is_practice(experiment, state),
    } | transition.record
    bonus = round(state.bonus + record.get("score", 0) * _get_bonus_rate(experiment, state), _BONUS_DECIMALS)
    if experiment.config.max_bonus is not None:
        bonus = min(bonus, experiment.config.max_bonus)
    next_state = transition.state.replace_fields(step=state.step + 1, bonus=bonus)

    order = experiment.get_order(state)
    if next_state.phase == DONE and not next_state.early_exit and state.block_index != order[-1]:
        next_state = next_state.start_block(order[order.index(state.block_index) + 1])
    return Transition(next_state, record)


def _build_ending_view(experiment: Experiment, state: SessionState) -> JsonObject:
    config = experiment.config
    text = config.completion_message
    url = config.completion_url
    if state.early_exit:
        block = experiment.tasks[state.block_index].config
        text = block.exit_message
        url = block.exit_url
    values = state.link_parameters | {config.id_parameter: state.participant_id}
    return {
        "text": text,
        "url": URL_PLACEHOLDER.sub(lambda placeholder: quote(values.get(placeholder[1], ""), safe=""), url),
        "status": state.status,
        "bonus": _format_amount(experiment, state.bonus) if state.bonus else None,
    }


def _is_practice(experiment: Experiment, state: SessionState) -> bool:
    block = experiment.config.blocks[state.block_index]
    return isinstance(block, TimedBlockConfig) and block.is_practice


def _get_bonus_rate(experiment: Experiment, state: SessionState) -> float:
    block = experiment.config.blocks[state.block_index]
    return block.bonus if isinstance(block, ScoredBlockConfig) else 0.0


def _format_amount(experiment: Experiment, amount: float) -> str:
    return f"{experiment.config.currency}{amount:.2f}"
