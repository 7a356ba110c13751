import itertools
from collections import Counter

import pytest

from experiments import web
from experiments.web.experiment.block_config import BlockConfig
from experiments.web.experiment.schedule import build_orders
from tests.experiments.web.experiment.client import ParticipantClient

CONFIG = """
groups = ["control", "pressure"]
block = [
    {task = "consent", instructions = "Form"},
    {task = "instructions", counterbalance = "first"},
    {task = "single_moves", trials = 1, counterbalance = "first", groups = ["control"]},
    {task = "single_moves", trials = 1, counterbalance = "first", groups = ["pressure"], time_limits = [5]},
    {task = "quiz", counterbalance = "second"},
]
"""


@pytest.mark.parametrize("section_count", [2, 3, 4, 5, 6])
def test_orders_balance_positions_and_predecessors(section_count):
    labels = ["", *map(str, range(section_count)), ""]
    orders = build_orders([BlockConfig(task="games", counterbalance=label) for label in labels], group="")
    assert {(order[0], order[-1]) for order in orders} == {(0, section_count + 1)}
    position_counts = Counter(pair for order in orders for pair in enumerate(order[1:-1]))
    predecessor_counts = Counter(pair for order in orders for pair in itertools.pairwise(order[1:-1]))
    assert len(position_counts) == section_count**2
    assert len(predecessor_counts) == section_count * (section_count - 1)
    assert len(set(position_counts.values())) == len(set(predecessor_counts.values())) == 1


def test_cells_are_filled_equally_without_those_who_decline(config_path):
    client = ParticipantClient(config_path, CONFIG)
    client.submit_answer(0)
    for index in range(4):
        client.join_as(f"p{index}").finish_experiment()
        client.join_as(f"declines{index}").submit_answer(0)
    tables = web.export(config_path, finished=True)
    blocks = tables.blocks.merge(tables.participants, on="participant").sort_values("position")
    sequences = blocks.groupby(["group", "order"]).block.agg(list)
    assert sequences.tolist() == [[1, 2, 3, 5], [1, 5, 2, 3], [1, 2, 4, 5], [1, 5, 2, 4]]


def test_assignment_depends_on_the_seed_and_survives_a_restart(tmp_path):
    groups = []
    for seed in range(6):
        config_path = tmp_path / f"{seed}.toml"
        config = (
            f'seed = {seed}\ngroups = ["a", "b"]\nblock = [{{task = "consent", instructions = "a", groups = ["a"]}},'
        )
        client = ParticipantClient(config_path, f'{config} {{task = "consent", instructions = "b", groups = ["b"]}}]')
        groups.append(client.view["text"])
    assert set(groups) == {"a", "b"}
    assert ParticipantClient(config_path).view == client.view
