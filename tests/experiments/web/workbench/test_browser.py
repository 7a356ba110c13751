"""The workbench in headless Chromium."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import agents
from experiments.devtools.benchmarks.web import run_server
from fourinarow_env import Board, move_probabilities
from tests.experiments.web.browser_helpers import ENABLED_SQUARES, assert_no_overflow, finish_game
from tests.experiments.web.workbench.helpers import simulate_user_games
from tests.helpers import get_drawn_game_moves

WON_GAME_MOVES = [0, 9, 1, 10, 2, 11, 3]
GAMES_CSV = f"""black,white,winner,moves
ann,<b>bo,black,{" ".join(map(str, WON_GAME_MOVES))}
cy,ann,draw,{" ".join(map(str, get_drawn_game_moves()))}
cy,<b>bo,white,35 0 34 1 20 2 22 3
"""
FINAL_LEGEND = "From 4,000 sampled moves."


@pytest.fixture(scope="module")
def base_url(tmp_path_factory):
    directory = tmp_path_factory.mktemp("workbench")
    (directory / "games.csv").write_text(GAMES_CSV)
    fits = pd.DataFrame(
        {"participant": "ann", "fold": fold, **vars(agents.Cognitive(drop_rate=fold / 4))} for fold in (1, 2)
    )
    fits.to_csv(directory / "fits.csv", index=False)
    with run_server("--games", directory / "games.csv", "--agent", directory / "fits.csv") as (_, port):
        yield f"http://127.0.0.1:{port}/"


def save_user_games(page):
    games = [{**game, "agent": "cognitive", "winner": None} for game in simulate_user_games(agents.Cognitive(), 4)]
    page.evaluate("games => localStorage.setItem('fourinarow:games', JSON.stringify(games))", games)


def block_requests(page, route_name):
    page.route(f"**/api/{route_name}", lambda route: route.abort())


def unblock_and_retry(page):
    page.unroute_all()
    page.get_by_role("button", name="Try again").click()


def get_square(page, square):
    return page.locator("#inspect-board .square").nth(square)


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def check_play_tab(page):
    page.select_option("#opponent", "random")
    expect(page.locator("#play-status")).to_contain_text("against random")
    page.focus("#opponent")
    press_keys(page, "Tab", "Tab", "Enter")  # activates "New game", which focuses the board
    expect(page.locator(ENABLED_SQUARES)).to_have_count(36)
    press_keys(page, "ArrowDown", "ArrowLeft", "Enter")
    expect(page.locator(ENABLED_SQUARES)).to_have_count(34)
    page.reload()
    expect(page.locator("#play-board").get_by_label("Row 3, column 4, black")).to_be_visible()
    finish_game(page, "#play-status")
    assert_no_overflow(page, "play")


def check_inspect_tab(page, base_url):
    page.get_by_role("link", name="Inspect", exact=True).click()
    page.select_option("#game", "0")
    page.click("#forward")
    expect(page.locator("#inspect-status")).to_have_text("White to move: random")
    page.goto(f"{base_url}#inspect?board=O{'.' * 10}XX{'.' * 22}O&agent=cognitive")
    page.locator(ENABLED_SQUARES).nth(13).click()
    page.check("#show-solver")
    expect(page.locator(".solver-result.loses")).to_have_count(31)
    assert_no_overflow(page, "inspect")
    page.locator("[name=lapse_rate]").press("End")
    expect(page.locator("#search-summary")).to_contain_text("A lapse")
    expect(page).to_have_url(re.compile("lapse_rate=1"))
    page.reload()
    expect(page.locator("#search-summary")).to_contain_text("A lapse")
    expect(page.locator("#inspect-board .stone.X")).to_have_count(3)


def check_fit_tab(page):
    save_user_games(page)
    page.get_by_role("link", name="Fit me").click()
    page.click("#fit")
    expect(page.locator(".metric").filter(has_text="For a typical player")).to_have_count(5)
    assert_no_overflow(page, "fit")


def test_workbench_plays_inspects_and_fits_game(page, base_url):
    page.goto(base_url)
    check_play_tab(page)
    check_inspect_tab(page, base_url)
    check_fit_tab(page)


@pytest.mark.slow
def test_fold_of_participant_can_be_selected(page, base_url):
    page.goto(f"{base_url}#inspect")
    page.select_option("#agent", label="ann, fold 2 held out")
    slider = page.locator("#sliders label").filter(has=page.locator("[name=drop_rate]"))
    expect(slider.locator("output")).to_have_text("0.5")
    expect(slider).to_contain_text("overlooking each pattern")


@pytest.mark.slow
@pytest.mark.parametrize("width", [1200, 390])
def test_stepping_marks_each_move_and_keeps_button_in_position(page, base_url, width):
    page.set_viewport_size({"width": width, "height": 500})
    page.goto(f"{base_url}#inspect")
    page.select_option("#game", "0")
    page.locator("#forward").evaluate("button => button.scrollIntoView({block: 'center'})")
    expected_box = page.locator("#forward").bounding_box()
    for ply, square in enumerate(WON_GAME_MOVES):
        colour, name = ("White", "<b>bo") if ply % 2 else ("Black", "ann")
        expect(page.locator("#inspect-status")).to_have_text(f"{colour} to move: {name}")
        expect(page.locator("#step-description")).to_contain_text(f"Move {ply + 1} of 7: {colour} played {square}")
        expect(get_square(page, square)).to_contain_class("played")
        expect(page.locator(".played")).to_have_count(1)
        assert page.locator("#forward").bounding_box() == expected_box
        page.mouse.click(expected_box["x"] + 5, expected_box["y"] + 5)
    expect(page.locator("#inspect-status")).to_have_text("Black won: ann")
    assert page.locator("#forward").bounding_box() == expected_box


@pytest.mark.slow
def test_games_are_filtered_by_player(page, base_url):
    page.goto(f"{base_url}#inspect")
    page.select_option("#player", "ann")
    expect(page.locator("#game option")).to_have_text(
        ["Step through a game…", "Game 1: ann v <b>bo, 7 moves", "Game 2: cy v ann, 36 moves"]
    )
    page.select_option("#game", "1")
    page.locator("#ply").press("End")
    expect(page.locator("#inspect-status")).to_have_text("A draw")


@pytest.mark.slow
def test_game_and_move_number_survive_back_and_reload(page, base_url):
    def assert_is_at_third_move():
        expect(page.locator("#step-description")).to_contain_text("Move 3 of 8: Black played 34")
        expect(page.locator("#game")).to_have_value("2")
        expect(page.locator("#inspect-board .stone.X, #inspect-board .stone.O")).to_have_count(2)

    page.goto(f"{base_url}#inspect")
    page.select_option("#game", "2")
    page.dblclick("#forward")
    page.get_by_role("link", name="Play").click()
    page.get_by_role("link", name="Inspect this position").click()
    expect(page.locator("#game option:checked")).to_have_text("you v level_3, 0 moves")
    page.go_back()
    page.go_back()
    assert_is_at_third_move()
    page.reload()
    assert_is_at_third_move()


@pytest.mark.slow
def test_link_has_its_own_game_and_the_seeded_heat_map(page, base_url):
    page.goto(f"{base_url}#inspect?moves=13-22-14&ply=2&black=di&white=ed&agent=cognitive&w_center=2")
    expect(page.locator("#game option:checked")).to_have_text("di v ed, 3 moves")
    expect(page.locator("#legend")).to_have_text(FINAL_LEGEND)
    expected = move_probabilities(agents.Cognitive(w_center=2), [Board.from_moves([13, 22])], 4000, seed=0)[0]
    labels = page.locator("#inspect-board .stone").all_text_contents()
    assert [int(label.rstrip("%") or 0) for label in labels] == [int(100 * value + 0.5) for value in expected]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parameters", "expected_message", "button_name"),
    [
        ("agent=nobody", "“nobody”, which this server was not started with", "Use cognitive"),
        ("agent=level_3", "“level_3”, which is a group", "Use cognitive"),
        ("agent=cognitive&drop_rate=7", "drop_rate", "Reset parameters"),
    ],
)
def test_link_with_invalid_agent_shows_board_and_cause(page, base_url, parameters, expected_message, button_name):
    page.goto(f"{base_url}#inspect?board=X{'.' * 35}&{parameters}")
    expect(page.locator(".notice:visible")).to_contain_text(expected_message)
    expect(page.locator("#inspect-board .stone.X")).to_have_count(1)
    expect(page.locator("#inspect-board")).not_to_contain_text("%")
    page.get_by_role("button", name=button_name).click()
    expect(page.locator("#legend")).to_have_text(FINAL_LEGEND)
    expect(page.locator(".notice:visible")).to_have_count(0)


@pytest.mark.slow
@pytest.mark.parametrize("parameters", ["board=XO", "moves=1-1", "moves=36", "moves=a"])
def test_malformed_link_is_reported(page, base_url, parameters):
    page.goto(f"{base_url}#inspect?{parameters}")
    expect(page.locator("#link-notice")).to_contain_text("The link is damaged")


@pytest.mark.slow
@pytest.mark.parametrize(("stones", "expected_cause"), [("XXXX", "4 black and 0"), ("XXXX.OOOO", "both colours")])
def test_impossible_board_has_no_winner(page, base_url, stones, expected_cause):
    page.goto(f"{base_url}#inspect?board={stones.ljust(36, '.')}")
    expect(page.locator("#inspect-status")).to_have_text("Impossible board")
    expect(page.locator("#legend")).to_contain_text(expected_cause)


@pytest.mark.slow
def test_every_failed_request_can_be_retried(page, base_url):
    block_requests(page, "config")
    page.goto(base_url)
    expect(page.locator("#startup-notice")).to_contain_text("could not start")
    unblock_and_retry(page)
    expect(page.locator(ENABLED_SQUARES)).to_have_count(36)

    block_requests(page, "play")
    page.locator(ENABLED_SQUARES).first.click()
    expect(page.locator("#play-status")).to_have_text("No reply from level_3")
    unblock_and_retry(page)
    expect(page.locator(ENABLED_SQUARES)).to_have_count(34)

    for route_name, agent in (("inspect", "greedy"), ("refine", "mcts")):
        block_requests(page, route_name)
        page.goto(f"{base_url}#inspect?agent={agent}")
        expect(page.locator("#inspect-notice")).to_contain_text("not responding")
        expect(page.locator("#inspect-board .stone.X")).to_have_count(4)
        unblock_and_retry(page)
        expect(page.locator("#legend")).to_have_text(FINAL_LEGEND)

    save_user_games(page)
    block_requests(page, "fit")
    page.get_by_role("link", name="Fit me").click()
    page.click("#fit")
    expect(page.locator("#fit-notice")).to_contain_text("not responding")
    unblock_and_retry(page)
    expect(page.locator(".metric")).to_have_count(5)


@pytest.mark.slow
def test_forgetting_games_clears_every_tab(page, base_url):
    page.goto(base_url)
    finish_game(page, "#play-status")
    page.get_by_role("link", name="Inspect this position").click()
    expect(page.locator("#step-description")).to_contain_text("played")
    page.get_by_role("link", name="Fit me").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#delete-games")
    expect(page.locator("#fit-status")).to_contain_text("made 0 moves")
    page.get_by_role("link", name="Inspect", exact=True).click()
    expect(page.locator("#stepper")).to_be_hidden()
    expect(page.locator("#game")).not_to_contain_text("you")
    page.get_by_role("link", name="Play").click()
    expect(page.locator(ENABLED_SQUARES)).to_have_count(36)
    expect(page.locator("#score")).to_be_empty()
