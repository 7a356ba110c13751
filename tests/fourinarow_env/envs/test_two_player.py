"""The batched two-player environment, against the PettingZoo one."""

import numpy as np
import pytest

import fourinarow_env
from fourinarow_env import BatchedEnv, Board, InputError
from tests.fourinarow_env.envs.helpers import sample_legal_actions

POSITIONS = [Board.from_moves([13]), Board.from_moves([4, 22]), Board.from_moves([0, 9, 1, 10, 2, 11])]


@pytest.mark.parametrize("autoreset", [True, False])
def test_games_match_pettingzoo(autoreset):
    rng = np.random.default_rng(0)
    batch = BatchedEnv(6, POSITIONS[0], autoreset=autoreset)
    references = [fourinarow_env.raw_env(position=POSITIONS[0]) for _ in range(6)]
    state = batch.reset()
    finished_count = 0
    for _ in range(50):
        actions = np.where(rng.random(6) < 0.02, 13, sample_legal_actions(state.legal_action_mask, rng))
        state = batch.step(actions)
        for row, reference in enumerate(references):
            if reference.terminations["player_0"]:
                assert state.terminated[row]
                assert not state.rewards[row].any()
                continue
            reference.step(actions[row])
            assert state.rewards[row].tolist() == list(reference.rewards.values())
            assert state.terminated[row] == reference.terminations["player_0"]
            finished_count += state.terminated[row]
            if state.terminated[row] and autoreset:
                reference.reset()
            assert tuple(batch.boards[row]) == reference.board
            if not reference.terminations["player_0"]:
                observation = reference.last()[0]
                assert f"player_{state.current_player[row]}" == reference.agent_selection
                assert np.array_equal(state.observation[row], observation["observation"])
                assert np.array_equal(state.legal_action_mask[row], observation["action_mask"])
    assert finished_count >= 6


def test_seed_determines_uniform_start_positions():
    batch = BatchedEnv(3000, POSITIONS)
    batch.reset(seed=1)
    first_boards = batch.boards
    batch.step(np.full(3000, -1))  # every game is forfeited
    _, counts = np.unique(np.hstack([first_boards, batch.boards]), axis=0, return_counts=True)
    batch.reset(seed=1)

    assert counts == pytest.approx(np.full(9, 3000 / 9), rel=0.2)
    assert np.array_equal(batch.boards, first_boards)


def test_strict_mode_leaves_every_game_unchanged():
    batch = BatchedEnv(2, POSITIONS[0], strict=True)
    with pytest.raises(InputError, match=r"board 1: .*13"):
        batch.step([0, 13])

    assert batch.boards.tolist() == [list(POSITIONS[0])] * 2
