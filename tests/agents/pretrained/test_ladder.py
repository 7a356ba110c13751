"""The ladder of opponents, its ratings and the staircase."""

import numpy as np
import pytest
from scipy import stats

import agents
from agents.pretrained import ladder
from experiments.agent_table import list_agents
from experiments.devtools.assets.ladder import select_evenly_spaced
from experiments.players import find_opponent
from experiments.tournaments import tournament
from fourinarow_env import InputError

NOISE_HALVED_PLAYER = agents.Cognitive(
    pruning_threshold=10,
    stop_probability=0.005,
    drop_rate=0.2,
    lapse_rate=0.02,
    passive_scale=1,
    w_center=1.35,
    w_connected=2,
    w_unconnected=0.7,
    w_three=6.4,
    w_four=30,
)


@pytest.mark.parametrize(
    ("modifiers", "expected"),
    [
        ([], agents.Cognitive()),
        (["half_drop", "double_tree"], agents.Cognitive(drop_rate=0.1, stop_probability=0.0025)),
        (["half_noise"], NOISE_HALVED_PLAYER),
    ],
)
def test_modifiers_scale_only_their_parameters(modifiers, expected):
    modifier_flags = {name: name in modifiers for name in ladder.STRENGTH_MODIFIERS}
    assert ladder.apply_modifiers(agents.Cognitive(), **modifier_flags) == expected


def test_levels_partition_ladder_in_rating_order():
    members = [member for level in range(1, 7) for member in find_opponent(f"level_{level}").members]
    assert members == [agents.make(f"ladder_{rank}") for rank in range(1, 31)]
    assert len(set(members)) == 30
    ratings = list(ladder.get_ladder_ratings().values())
    assert (np.diff(ratings) >= 0).all()


def test_out_of_range_level_raises_input_error():
    with pytest.raises(InputError, match="level must be at most 6"):
        find_opponent("level_7")


def test_new_tournament_reproduces_packaged_ratings():
    names = [*ladder.LADDER_AGENT_NAMES[::4], "human_0", "cognitive", "greedy"]
    result = tournament(names, 60, openings=0, seed=99, progress=False)
    measured_ratings = result.ratings.table.set_index("agent").elo[names]
    packaged_ratings = list_agents().set_index("agent").elo[names]
    regression = stats.linregress(packaged_ratings, measured_ratings)
    assert regression.rvalue > 0.97
    assert 0.85 < regression.slope < 1.15


def test_list_agents_includes_every_agent():
    table = list_agents()
    assert table.agent.tolist() == agents.names()
    assert table.about.is_unique
    is_fitted_player = table.agent.str.fullmatch(r"human_\d+")
    assert table.elo[is_fitted_player].mean() == pytest.approx(0, abs=0.1)


def test_selected_ladder_ratings_are_evenly_spaced():
    ratings = np.random.default_rng(0).permutation(1000).astype(float)
    assert ratings[select_evenly_spaced(ratings, 580)].tolist() == list(range(0, 581, 20))


def test_staircase_follows_rewards_within_level_bounds():
    staircase = agents.Staircase()
    levels = []
    for reward in (0, 1, 1, 1, 1, -1, 0, -1, -1, -1, -1, -1):
        staircase = staircase.after(reward)
        levels.append(staircase.level)
    assert levels == [3, 4, 5, 6, 6, 5, 5, 4, 3, 2, 1, 1]


def test_staircase_samples_all_agents_of_its_level():
    opponent_names = {agents.Staircase(2).opponent(seed) for seed in range(50)}
    assert opponent_names == {f"ladder_{rank}" for rank in range(6, 11)}


def test_staircase_rejects_invalid_reward():
    with pytest.raises(InputError, match="reward"):
        agents.Staircase(1).after(0.5)
