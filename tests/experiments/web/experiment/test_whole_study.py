"""A simulated participant runs every task in a browser, and the exported tables go into the analyses unchanged."""

import http.server
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx2
import pandas as pd
import pytest
from playwright.sync_api import expect

import agents
import fitting
from experiments.analysis import analyse_turing_test, load_study, regress_attention, turing_segments
from experiments.devtools.benchmarks.web import run_server
from experiments.report import report
from tests.experiments.command_helpers import invoke_command
from tests.experiments.web.browser_helpers import ENABLED_SQUARES
from tests.experiments.web.experiment.client import SECRET_KEY, SEGMENTS_CSV, choose_answer
from tests.experiments.web.experiment.pages import (
    check_screen,
    expect_text,
    format_link,
    press_button,
    press_element,
)

DEVICES = {
    "laptop": {"viewport": {"width": 1366, "height": 650}},
    "portrait": {"viewport": {"width": 390, "height": 844}, "has_touch": True},
    "landscape": {"viewport": {"width": 844, "height": 390}, "has_touch": True},
}
CONFIG = """
title = "<i>A study</i>"
farewell = "Thank you. See https://lab.example.org/debriefing/a_very_long_address_that_has_no_spaces_or_hyphens_in_it"
id_parameter = "PROLIFIC_PID"
link_parameters = ["STUDY_ID"]
completion_url = "COMPLETION_URL?cc=C4R9&id={PROLIFIC_PID}"
currency = "£"
track_cursor = true
block = [
    {task = "consent", instructions = "We record your moves.\\nYou may stop at any time."},
    {task = "instructions"},
    {task = "quiz"},
    {task = "games", games = 1, practice = true, opponent = "random", time_limits = [2]},
    {task = "games", games = 2, time_limits = [60], thinking = false, bonus = 0.25},
    {task = "paired_games", games = 2, time_limits = [60]},
    {task = "choices", trials = 1},
    {task = "evaluations", trials = 1, time_limits = [60]},
    {task = "single_moves", trials = 1},
    {task = "puzzles", trials = 1, feedback = true},
    {task = "memory", trials = 1, display_seconds = 2},
    {task = "turing", segments = "segments.csv", seconds_per_move = 0.5, bonus = 0.1},
    {task = "questionnaire", question = [
        {name = "age", kind = "number", text = "How old are you?", min = 18, max = 120},
        {name = "chess", kind = "scale", text = "Do you play chess?", options = ["Never", "At times", "Often"]},
        {name = "strategy", kind = "text", text = "What was your strategy?", required = false},
    ]},
]
"""


@pytest.fixture
def completion_server(tmp_path):
    """A stand-in for the recruitment site, which serves one page."""
    (tmp_path / "complete.html").write_text("<link rel='icon' href='complete.html'>Submission received")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/complete.html"
        server.shutdown()


def run_api_participant(port, age):
    """Run the study without a browser. Moves in paired games are slow, so that the partner's waits are visible."""
    policy = agents.make(f"human_{age // 2}")
    credentials = {"participant": f"aged_{age}", "key": SECRET_KEY}
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}/api/", timeout=30, trust_env=False) as client:
        view = client.post("join", json=credentials).raise_for_status().json()
        while view["phase"] != "done":
            time.sleep(0.7 if view["task"] == "paired_games" else 0)
            if view["phase"] in ("pairing", "waiting"):
                response = client.post("poll", json=credentials)
            else:
                answer = [age, 0, None] if view["task"] == "questionnaire" else choose_answer(view, policy)
                response = client.post(
                    "answer", json=credentials | {"step": view["step"], "answer": answer, "seconds": 1}
                )
            view = response.raise_for_status().json()


def start_block(page, name, text):
    check_screen(page, f"{name}_intro", text)
    press_button(page)


def finish_game(page):
    enabled_squares = page.locator(ENABLED_SQUARES)
    result = page.locator("#status").filter(has_text=re.compile("won|lost|draw"))
    while True:
        expect(enabled_squares.first.or_(result)).to_be_visible()
        if result.is_visible():
            return
        stone_count = page.locator("#board .stone:is(.X, .O)").count()
        press_element(page, enabled_squares.nth(enabled_squares.count() // 3))
        expect(page.locator("#board .stone:is(.X, .O)")).not_to_have_count(stone_count)


def answer_quiz(page, *options):
    for option in options:
        press_element(page, page.get_by_label(option, exact=True))
    press_button(page)


def run_introduction(page):
    check_screen(page, "01_consent", "We record your moves.")
    expect(page.locator("h1")).to_have_text("<i>A study</i>")
    press_button(page, "I agree to take part")
    for page_number in (1, 2, 3, 4):
        check_screen(page, f"02_instructions_{page_number}", f"Page {page_number} of 4")
        page.wait_for_timeout(500)  # an earlier tap would be the second of a double tap, which the page ignores
        press_button(page, "Next" if page_number < 4 else "Continue")
    expect_text(page, "Who has won this game?")
    answer_quiz(page, "On any empty square", "Three", "White")
    check_screen(page, "03_quiz", "attempt 2 of 2")
    answer_quiz(page, "On any empty square", "Four", "White")


def run_games(page):
    start_block(page, "04_practice", "This part is for practice.")
    press_element(page, page.locator(ENABLED_SQUARES).nth(13))
    check_screen(page, "04_practice_thinking", "Your opponent is thinking")
    check_screen(page, "04_practice_timeout", "Time ran out")
    press_button(page)
    start_block(page, "05_games", "a bonus of £0.25 for each win")
    for game_number in (1, 2):
        expect_text(page, f"Game {game_number} of 2")
        check_screen(page, "05_games_move", "Your move.")
        expect(page.locator("#clock")).to_be_in_viewport(ratio=1)
        finish_game(page)
        check_screen(page, f"05_games_over_{game_number}", re.compile("won|lost|draw"))
        press_button(page)


def run_paired_games(page, start_partner):
    start_block(page, "06_paired", "You will play against another participant.")
    check_screen(page, "06_paired_pairing", "Looking for another participant")
    start_partner()
    check_screen(page, "06_paired_partner", "You have an opponent.")
    press_button(page)
    for game_number in (1, 2):
        expect_text(page, f"Game {game_number} of 2")
        press_element(page, page.locator(ENABLED_SQUARES).last)
        check_screen(page, "06_paired_waiting", "Waiting for your opponent's move")
        finish_game(page)
        press_button(page)


def run_set_boards(page):
    enabled_squares = page.locator(ENABLED_SQUARES)
    start_block(page, "07_choices", "two marked squares")
    check_screen(page, "07_choices_trial", "Which of the two moves")
    expect(enabled_squares).to_have_count(2)
    press_element(page, enabled_squares.first)
    start_block(page, "08_evaluations", "You have 60 seconds for each answer.")
    check_screen(page, "08_evaluations_trial", "How are your chances?")
    press_button(page, "5")
    start_block(page, "09_single_moves", "playing to win")
    check_screen(page, "09_single_moves_trial", "Where would you play?")
    press_element(page, enabled_squares.first)
    start_block(page, "10_puzzles", "force a win")
    check_screen(page, "10_puzzles_trial", "You can win in 2 moves.")
    press_element(page, page.locator("#board [data-square='5']"))  # the solution of the first packaged puzzle
    check_screen(page, "10_puzzles_trial_feedback", "Correct!")
    press_button(page)


def run_memory(page):
    start_block(page, "11_memory", "rebuild it from memory")
    check_screen(page, "11_memory_ready", "Get ready")
    press_button(page, "Show the position")
    expect_text(page, "Memorise this position.")
    labels = page.locator("#board .square").evaluate_all("(squares) => squares.map((square) => square.ariaLabel)")
    check_screen(page, "11_memory_show", "Memorise this position.")
    expect_text(page, "Rebuild the position.")
    expect(page.locator("#board .stone:is(.X, .O)")).to_have_count(0)
    for square, label in enumerate(labels):
        for _ in range(["empty", "black", "white"].index(label.split()[-1])):
            press_element(page, page.locator(ENABLED_SQUARES).nth(square))
    check_screen(page, "11_memory_trial", "Rebuild the position.")
    press_button(page, "Done")


def run_turing(page):
    start_block(page, "12_turing", "short parts of games")
    for trial_number in (1, 2, 3, 4):
        expect_text(page, f"Video {trial_number} of 4")
        check_screen(page, "12_turing_play", "where the video starts")
        press_button(page, "Play")
        check_screen(page, "12_turing_playing", "Watch the game")
        expect_text(page, "Who played these moves?")
        expect(page.get_by_role("button", name="Submit")).to_be_disabled()
        is_human = page.locator("#board [data-square='22'] .last").count()
        page.get_by_role("slider").fill("90" if is_human else "10")
        check_screen(page, "12_turing_trial", "No clue")
        press_button(page, "Submit")
        expect_text(page, "Correct!")
        press_button(page)


def run_ending(page):
    page.get_by_label("How old are you?").fill("41")
    press_element(page, page.get_by_label("Often"))
    page.get_by_label("What was your strategy?").fill('=1+1, "centre"\nfirst')
    check_screen(page, "13_questionnaire", "How old are you?")
    press_button(page)
    check_screen(page, "14_ending", "You have earned a bonus of £")
    press_element(page, page.get_by_role("link", name="Complete the study"))
    expect_text(page, "Submission received")


def check_tables(directory):
    tables = {path.stem: pd.read_csv(path, dtype={"participant": str}) for path in directory.glob("*.csv")}
    row = tables["participants"].set_index("participant").loc["007"]
    assert row[["status", "STUDY_ID", "age", "chess", "quiz_failures"]].tolist() == ["finished", "s1", 41, 3, 1]
    assert row[["puzzle_accuracy", "memory_errors", "turing_accuracy"]].tolist() == [1, 0, 1]
    assert row.strategy == """'=1+1, "centre" first"""
    assert tables["timeouts"].empty  # the only one was in practice
    assert tables["games"].block.tolist() == [5] * 12 + [6] * 6
    assert tables["evaluations"].rating.tolist() == [5] + [6] * 5
    assert tables["reconstructions"].retention_time[0] > 0.99  # a browser rounds its timers to a millisecond
    assert analyse_turing_test(directory / "turing_judgements.csv").observers.accuracy.tolist() == [1] + [0.5] * 5


def check_single_fit(directory):
    options = ["--prior=humans", "--effort=quick", "--jobs=1", "--participant=007"]
    invoke_command("fit", directory / "moves.csv", *options, "--out", directory / "fit")
    assert pd.read_csv(directory / "fit" / "fits.csv", dtype=str).participant.tolist() == ["007"]


def check_analyses(directory):
    for name in ("single_moves", "puzzle_moves"):
        assert len(fitting.read_trials(directory / f"{name}.csv")) == 6
    for name in ("choices", "evaluations"):
        assert len(fitting.read_dataset(directory / f"{name}.csv").judgements) == 6
    moves_path = directory / "moves.csv"
    invoke_command("rate", directory / "games.csv", "--out", directory / "ratings")
    options = ["--prior=population", "--effort=quick", "--jobs=1", "--formula=lapse_rate ~ age"]
    move_paths = [moves_path, directory / "paired_moves.csv"]
    invoke_command(
        "fit", *move_paths, *options, "--covariates", directory / "participants.csv", "--out", directory / "fit"
    )
    assert "age" in pd.read_csv(directory / "fit" / "effects.csv").term.tolist()
    study = load_study(directory / "fit", samples=10, progress=False)
    move_count = sum(len(pd.read_csv(path)) for path in move_paths)
    assert f"on {move_count} moves" in report(study).html
    assert len(turing_segments(study)) == 6  # the paired games
    assert regress_attention(study, moves_path, plies=2).set_index("participant").move["007"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
def test_study_runs_from_consent_to_completion_link(create_page, config_path, completion_server, device):
    config_path.write_text(CONFIG.replace("COMPLETION_URL", completion_server))
    config_path.with_name("segments.csv").write_text(SEGMENTS_CSV)
    page = create_page(**DEVICES[device])
    with ThreadPoolExecutor(4) as executor, run_server(config_path) as (_, port):
        partner_futures = []
        page.goto(format_link(port, "PROLIFIC_PID=007&STUDY_ID=s1&SESSION_ID=x"))
        run_introduction(page)
        run_games(page)
        run_paired_games(page, lambda: partner_futures.append(executor.submit(run_api_participant, port, 20)))
        run_set_boards(page)
        run_memory(page)
        run_turing(page)
        run_ending(page)
        assert page.url == f"{completion_server}?cc=C4R9&id=007"
        partner_futures[0].result()
        list(executor.map(partial(run_api_participant, port), [30, 40, 50, 60]))  # a population needs five people
    directory = config_path.with_name("data")
    invoke_command("export", config_path, "--out", directory)
    check_tables(directory)
    if device == "laptop":  # only it has a cursor, and the analyses are too slow to repeat
        check_analyses(directory)
    else:
        check_single_fit(directory)
