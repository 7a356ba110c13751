"""The Gymnasium environment, with the PettingZoo environment as its reference."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import fourinarow_env
from fourinarow_env import Board, InputError, Pool, as_policy
from tests.fourinarow_env.envs.helpers import SHALLOW_PLANNER, sample_legal_actions
from tests.helpers import FIRST_SQUARE_POLICY, get_drawn_game_moves


def make_env(**options):
    return gymnasium.make("FourInARow-v0", **options)


def make_scripted_policy(moves):
    """Return a policy that plays `moves[n]` on a board with n stones."""
    return as_policy(lambda board, rng: moves[36 - len(board.legal_moves)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seat", ["black", "white", "random"])
@pytest.mark.parametrize(
    "opponent", [None, SHALLOW_PLANNER, Pool([SHALLOW_PLANNER, FIRST_SQUARE_POLICY])], ids=["default", "policy", "pool"]
)
def test_gymnasium_checker_passes(seat, opponent):
    check_env(make_env(opponent=opponent, seat=seat).unwrapped)


def test_games_match_pettingzoo_environment():
    env = make_env(strict=True)
    reference_env = fourinarow_env.env(strict=True)
    rng = np.random.default_rng(0)
    outcomes = set()
    env.reset(seed=0)
    for _ in range(300):
        planes, info = env.reset()
        terminated = False
        reference_env.reset()
        agent = f"player_{env.unwrapped.seat}"
        while True:
            new_opponent_stones = np.argwhere(planes[..., 1] != reference_env.observe(agent)["observation"][..., 1])
            if len(new_opponent_stones):
                [(row, column)] = new_opponent_stones.tolist()
                reference_env.step(9 * row + column)
            assert np.array_equal(planes, reference_env.observe(agent)["observation"])
            assert env.unwrapped.board == reference_env.board
            assert terminated == reference_env.terminations[agent]
            if terminated:
                break
            assert np.array_equal(info["action_mask"], reference_env.observe(agent)["action_mask"])
            assert np.array_equal(info["action_mask"], env.get_wrapper_attr("action_masks")())
            action = sample_legal_actions(info["action_mask"], rng)
            reference_env.step(action)
            planes, reward, terminated, truncated, info = env.step(action)
            assert not truncated
            assert terminated or reward == 0
        assert reward == reference_env.rewards[agent]
        outcomes.add((agent, reward))
    assert outcomes >= {("player_0", 1), ("player_0", -1), ("player_1", 1), ("player_1", -1)}


@pytest.mark.parametrize("seat", [0, 1])
def test_draw_returns_zero_reward_and_nonempty_mask(seat):
    moves = get_drawn_game_moves()
    env = make_env(opponent=make_scripted_policy(moves), seat=("black", "white")[seat])
    env.reset()
    steps = [env.step(square) for square in moves[seat::2]]
    assert [(reward, terminated) for _, reward, terminated, _, _ in steps] == [(0, False)] * 17 + [(0, True)]
    final_info = steps[-1][-1]
    assert final_info["action_mask"].all()
    with pytest.raises(InputError, match="call reset"):
        env.step(0)


@pytest.mark.parametrize("action", [0, -1, 36, 2**70, np.uint64(2**63 + 5)])
def test_illegal_move_forfeits_or_raises_in_strict_mode(action):
    default_env = make_env(opponent=FIRST_SQUARE_POLICY, seat="white")
    default_env.reset()
    _, reward, terminated, _, info = default_env.step(action)
    assert reward == -1
    assert terminated
    assert info["illegal_move"]
    default_env.reset()

    strict_env = make_env(opponent=FIRST_SQUARE_POLICY, seat="white", strict=True)
    strict_env.reset()
    with pytest.raises(InputError, match="illegal move"):
        strict_env.step(action)

    for env in (default_env, strict_env):
        *_, info = env.step(5)
        assert "illegal_move" not in info
        assert env.unwrapped.board == Board.from_moves([0, 5, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_env(opponent="cogntive"), "cogntive"),
        (lambda: make_env(seat="first"), "choose from black, white, random"),
        (lambda: make_env().reset(options={"board": Board()}), "unknown reset option"),
    ],
)
def test_invalid_arguments_raise_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
