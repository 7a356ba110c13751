"""Start positions and named opponents in the Gymnasium and PettingZoo environments."""

import gymnasium
import numpy as np
import pytest

import agents
import fourinarow_env
from fourinarow_env import GYM_ID, Board, InputError
from tests.fourinarow_env.envs.helpers import sample_legal_actions

POSITIONS = [Board.from_moves([13]), Board.from_moves([4, 22])]
WIN_IN_ONE = Board.from_moves([0, 9, 1, 10, 2, 11])


@pytest.mark.parametrize("position", [POSITIONS, np.array(POSITIONS), [str(board) for board in POSITIONS]])
def test_pettingzoo_samples_start_position_from_seed(position):
    env = fourinarow_env.env(position=position)

    def get_start(seed):
        env.reset(seed=seed)
        assert env.agent_selection == f"player_{env.board.to_move}"
        return env.board

    assert {get_start(seed) for seed in range(10)} == set(POSITIONS)
    assert len({get_start(3) for _ in range(10)}) == 1


@pytest.mark.parametrize("seat", ["black", "white", "mover"])
def test_opponent_moves_first_only_on_its_turn(seat):
    envs = gymnasium.make_vec(GYM_ID, 40, seat=seat, position=POSITIONS)
    envs.reset(seed=0)
    starts = [
        POSITIONS[0 if board.black >> 13 & 1 and not board.white >> 22 & 1 else 1] for board in envs.call("board")
    ]

    assert set(starts) == set(POSITIONS)
    assert envs.get_attr("seat") == tuple(board.to_move for board in envs.call("board"))
    assert (list(envs.call("board")) == starts) == (seat == "mover")


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_vector_matches_single_environments(mode):
    options = {"position": POSITIONS, "opponent": "random"}
    envs = gymnasium.make_vec(GYM_ID, 4, autoreset_mode=mode, **options)
    references = gymnasium.make_vec(GYM_ID, 4, "sync", {"autoreset_mode": mode}, **options)
    rng = np.random.default_rng(0)
    envs.reset(seed=5)
    references.reset(seed=5)
    for step_index in range(40):
        actions = sample_legal_actions(np.array(envs.call("action_masks")), rng)
        assert np.array_equal(envs.step(actions)[1], references.step(actions)[1])
        if step_index == 20:
            for env in (envs, references):
                env.reset(options={"position": Board.from_moves([35])})
        for name in ("board", "seat", "action_space", "observation_space"):
            assert envs.call(name) == references.call(name)
    assert envs.np_random_seed == 5


def test_puzzle_requires_agent_to_move_first():
    with pytest.raises(InputError, match="position 1, the opponent could end the game"):
        gymnasium.make(GYM_ID, position=[POSITIONS[0], WIN_IN_ONE])
    env = gymnasium.make(GYM_ID, seat="mover")
    env.reset(options={"position": WIN_IN_ONE})

    assert env.step(3)[1:3] == (1, True)
    assert env.reset()[0].sum() == 0


def test_invalid_position_in_list_is_named():
    with pytest.raises(InputError, match=r"position\[1\]"):
        fourinarow_env.env(position=[POSITIONS[0], (1, 1)])


@pytest.mark.parametrize(
    ("name", "expected"), [("cognitive:drop_rate=0.3", agents.Cognitive(drop_rate=0.3)), ("humans", agents.humans())]
)
def test_opponent_is_found_by_name(name, expected):
    assert gymnasium.make_vec(GYM_ID, 1, opponent=name).opponent == expected
