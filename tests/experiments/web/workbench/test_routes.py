import numpy as np
import pandas as pd
import pytest

import agents
from agents.cognitive import trace
from experiments.web.workbench.registry import AgentRegistry
from experiments.web.workbench.sliders import serialize_sliders
from fourinarow_env import Board, move_probabilities
from tests.agents import brute_force
from tests.helpers import get_drawn_game_moves

BOARD = Board.from_moves([13, 22, 14, 12, 23])


def format_board(board):
    return "".join(str(board).split())


def post_inspect(client, **body):
    return client.post("/api/inspect", json={"marks": format_board(BOARD), "agent": "cognitive", **body})


def test_every_listed_agent_plays_legal_move(workbench_client):
    names = [agent["name"] for agent in workbench_client.get("/api/config").json()["agents"]]
    assert {"level_6", "human_net", "tests.helpers:choose_first_square"} <= set(names)
    assert names[0].endswith("<b>")
    for name in names:
        request = {"agent": name, "moves": get_drawn_game_moves()[:20], "colour": 1, "seed": 1}
        response = workbench_client.post("/api/play", json=request).json()
        assert len(response["moves"]) == 21
        assert response["board"]["marks"] == format_board(Board.from_moves(response["moves"]))


def test_win_returns_winning_line_and_raises_level(workbench_client):
    request = {"agent": "level_3", "moves": [0, 9, 1, 10, 2, 11, 3], "colour": 0, "seed": 0, "level": 3}
    response = workbench_client.post("/api/play", json=request).json()
    assert response["board"]["winner"] == 0
    assert response["board"]["line"] == [0, 1, 2, 3]
    assert response["level"] == 4


def test_illegal_move_returns_error(workbench_client):
    request = {"agent": "level_3", "moves": [0, 0], "colour": 0, "seed": 0, "level": 3}
    assert "occupied" in workbench_client.post("/api/play", json=request).json()["error"]


@pytest.mark.parametrize(
    ("name", "overrides"), [("cognitive", {"w_center": -3, "stop_probability": 0.5}), ("human_net", {"trait_2": 2})]
)
def test_refined_distribution_is_seeded_and_reflects_overrides(workbench_client, name, overrides):
    response = post_inspect(workbench_client, agent=name, overrides=overrides).json()
    weights = np.array(response["distribution"]["weights"])
    sample_count = response["distribution"]["sample_count"]
    while sample_count not in (None, 4000):
        request = {"marks": format_board(BOARD), "agent": name, "overrides": overrides, "start": sample_count}
        batch = workbench_client.post("/api/refine", json=request).json()
        weights += batch["weights"]
        sample_count = batch["sample_count"]
    expected = move_probabilities(agents.make(name, **overrides), [BOARD], 4000, seed=0)[0]
    np.testing.assert_allclose(weights / (sample_count or 1), expected, atol=2.5e-6)


def test_every_slider_has_description():
    registry = AgentRegistry([])
    names = [entry["name"] for entry in registry.serialize_entries() if entry["is_inspectable"]]
    sliders = [slider for name in names for slider in serialize_sliders(registry.get_policy(name))]
    assert {"drop_rate", "trait_12", "w_opening_edge"} <= {slider["name"] for slider in sliders}
    assert all(slider["description"].endswith(".") for slider in sliders)


def test_displayed_tree_is_subtree_with_principal_variation(workbench_client):
    for seed in range(5):
        nodes = post_inspect(workbench_client, seed=seed).json()["search"]["nodes"]
        full_search = trace(agents.Cognitive(), BOARD, seed)
        displayed_nodes = {(node["square"], node["ply"], node["value"], node["iteration"]) for node in nodes}
        assert displayed_nodes <= {(node.square, node.ply, node.value, node.iteration) for node in full_search.tree}
        assert [node["square"] for node in nodes if node["is_principal"]] == [-1, *full_search.principal_variation]
        assert {node["parent"] for node in nodes} <= {-1, *(node["index"] for node in nodes)}


def test_solve_matches_brute_force(workbench_client):
    board = Board.from_moves(get_drawn_game_moves()[:29])
    scores = brute_force.compute_move_scores(board)
    expected = [np.sign(scores[square]) if square in scores else None for square in range(36)]
    assert workbench_client.post("/api/solve", json={"marks": format_board(board)}).json() == expected


def test_inspect_reports_invalid_stone_counts(workbench_client):
    response = post_inspect(workbench_client, marks="XX" + "." * 34).json()
    assert "2 black and 0 white" in response["board_error"]


@pytest.mark.parametrize(
    "body",
    [
        {"agent": "agents/data/ppo.npz"},
        {"agent": "tests.helpers:choose_last_square"},
        {"agent": "cognitive:stop_probability=0.00001"},
        {"agent": "opt_rand"},
        {"agent": "level_3"},
        {"overrides": {"stop_probability": 1e-5}},
        {"overrides": {"iterations": 1000}},
        {"agent": "fixed_depth", "overrides": {"depth": 6}},
        {"agent": "mcts", "overrides": {"simulations": 1e6}},
        {"marks": "X"},
        {"seed": -1},
    ],
    ids=str,
)
def test_inspect_rejects_unlisted_agents_and_invalid_values(workbench_client, body):
    assert post_inspect(workbench_client, **body).status_code == 400


def test_every_fit_of_participant_is_inspectable_by_condition_and_fold(tmp_path):
    expected_fits = {
        "a, fast, fold 1 held out": {"condition": "fast", "fold": 1, "drop_rate": 0.1},
        "a, fast, fold 2 held out": {"condition": "fast", "fold": 2, "drop_rate": 0.2},
        "a, slow, all moves": {"condition": "slow", "fold": "", "drop_rate": 0.3},
    }
    fits_path = tmp_path / "fits.csv"
    pd.DataFrame({"participant": "a", **vars(agents.Cognitive()), **fit} for fit in expected_fits.values()).to_csv(
        fits_path
    )
    registry = AgentRegistry([str(fits_path)])
    assert len(registry.get_pool(f"{fits_path}: a")) == 3
    for label, fit in expected_fits.items():
        assert registry.get_policy(f"{fits_path}: {label}").drop_rate == fit["drop_rate"]
