"""Refusals, outages and other faults, as a participant sees them in a browser."""

import re
import signal

import pytest
from playwright.sync_api import expect

from experiments import web
from experiments.devtools.benchmarks.web import LONG_GAMES_BLOCK, run_server
from tests.experiments.web.browser_helpers import ENABLED_SQUARES
from tests.experiments.web.experiment.pages import (
    check_screen,
    expect_text,
    format_link,
    press_button,
    press_element,
    wait_for_frame,
)

pytestmark = pytest.mark.slow

GAMES_CONFIG = f"{LONG_GAMES_BLOCK}thinking = false\n"
PHONE = {"width": 390, "height": 844}
COUNT_FOCUS_RINGS = """[...document.querySelectorAll(".square")]
    .filter((square) => getComputedStyle(square).outlineStyle !== "none").length"""


@pytest.fixture
def port(config_path):
    config_path.write_text(f"most_participants = 1\ntrack_cursor = true\n{GAMES_CONFIG}")
    with run_server(config_path) as (_, server_port):
        yield server_port


def start_game(page, port):
    page.goto(format_link(port))
    press_button(page)
    expect_empty_squares(page, 36)


def expect_empty_squares(page, square_count):
    expect(page.locator(ENABLED_SQUARES)).to_have_count(square_count)
    wait_for_frame(page)


def play_move(page):
    press_element(page, page.locator(ENABLED_SQUARES).first)


def test_each_rejection_is_visible(create_page, port):
    start_game(create_page(), port)
    page = create_page(viewport=PHONE)
    for name, query, message in (
        ("other_browser", "participant=ann", "in use in another browser"),
        ("no_id", "", "no valid id after participant="),
        ("placeholder", "participant={{%PROLIFIC_PID%}}", "no valid id after participant="),
        ("full", "participant=bob", "This study is full."),
    ):
        page.goto(format_link(port, query))
        check_screen(page, f"refusal_{name}", message)
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw new Error('blocked'); }})")
    page.reload()
    check_screen(page, "refusal_storage", "needs to store data in your browser")


def test_released_browser_is_told_and_cannot_take_the_id_back(create_page, config_path, port):
    old_page = create_page(viewport=PHONE)
    start_game(old_page, port)
    web.release_participant(config_path, "ann")
    play_move(old_page)
    check_screen(old_page, "refusal_released", "continue in your other browser")
    with old_page.expect_response("**/api/join"):
        press_button(old_page, "Reload")
    expect_text(old_page, "continue in your other browser")
    new_page = create_page()
    new_page.goto(format_link(port))
    expect_empty_squares(new_page, 36)


def test_second_tab_disables_the_first(page, config_path, port):
    start_game(page, port)
    second_page = page.context.new_page()
    second_page.goto(format_link(port))
    expect_empty_squares(second_page, 36)
    play_move(second_page)
    expect_empty_squares(second_page, 34)
    page.bring_to_front()
    check_screen(page, "refusal_tab", "open in another tab")
    expect(page.locator("#board")).to_be_hidden()
    press_button(page, "Reload")
    expect_empty_squares(page, 34)
    play_move(page)
    expect_empty_squares(page, 32)
    assert web.export(config_path).moves.response_time.isna().tolist() == [True, True]


def test_focus_ring_appears_only_during_keyboard_navigation(page, port):
    page.goto(format_link(port))
    expect_text(page, "You will play")
    wait_for_frame(page)
    page.keyboard.down("Enter")
    expect_empty_squares(page, 36)
    page.keyboard.up("Enter")
    assert page.evaluate(COUNT_FOCUS_RINGS) == 0
    page.reload()
    expect_empty_squares(page, 36)
    assert page.evaluate(COUNT_FOCUS_RINGS) == 0

    page.keyboard.press("Tab")
    page.keyboard.press("ArrowUp")
    assert page.evaluate(COUNT_FOCUS_RINGS) == 1
    check_screen(page, "focus_ring", "Your move.")
    page.keyboard.down("Enter")
    expect_empty_squares(page, 34)
    page.keyboard.press("ArrowLeft")
    page.keyboard.down("Enter")  # an auto-repeat event, which must not make a move
    page.keyboard.up("Enter")
    expect(page.get_by_label("Row 1, column 5, black")).to_be_visible()
    page.locator(ENABLED_SQUARES).last.dblclick(delay=0)
    expect_empty_squares(page, 32)
    assert page.evaluate(COUNT_FOCUS_RINGS) == 0


def test_dwell_and_response_times_follow_the_cursor(page, config_path, port):
    start_game(page, port)
    for square, milliseconds in ((3, 600), (20, 300)):
        page.hover(f"[data-square='{square}']")
        page.wait_for_timeout(milliseconds)
    page.hover("h1")
    page.wait_for_timeout(300)
    page.click("[data-square='35']")
    expect_empty_squares(page, 34)
    move = web.export(config_path).moves.iloc[0]
    assert move.dwell_3 > 0.55
    assert move.dwell_20 > 0.25
    assert move.dwell_17 == 0
    assert move.filter(like="dwell_").sum() < move.response_time - 0.25


def test_outage_is_not_a_timeout_and_loses_no_move(page, config_path):
    config_path.write_text(f"{GAMES_CONFIG}time_limits = [6]")
    with run_server(config_path) as (server, port):
        start_game(page, port)
        page.wait_for_timeout(1100)
        page.goto("about:blank")  # as a reload does while the server is down
    page.wait_for_timeout(6000)
    with run_server(config_path, f"--port={port}") as (server, _):
        page.goto(format_link(port))
        expect_empty_squares(page, 36)
        assert page.evaluate("document.getElementById('time-left').value") < 5  # a reload does not reset the clock
        server.kill()
        play_move(page)
    check_screen(page, "outage", "connection is lost")
    page.wait_for_timeout(6000)
    with run_server(config_path, f"--port={port}"):
        expect_empty_squares(page, 34)
        tables = web.export(config_path)
    assert tables.moves.move.tolist() == [0]
    assert tables.timeouts.empty


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs POSIX signals")
def test_hung_request_is_reported(page, config_path):
    config_path.write_text(GAMES_CONFIG)
    with run_server(config_path) as (server, port):
        start_game(page, port)
        server.send_signal(signal.SIGSTOP)
        play_move(page)
        expect(page.locator("#status")).to_have_text("Saving your answer…")
        check_screen(page, "hung", "connection is slow")
        server.send_signal(signal.SIGCONT)
        expect_empty_squares(page, 34)
        expect(page.locator("#error")).to_be_hidden()


def test_partner_who_leaves_is_reported_to_both(create_page, config_path):
    config_path.write_text('[[block]]\ntask = "paired_games"\ngames = 1\npartner_timeout = 6')
    pages = [create_page(viewport=PHONE), create_page(viewport=PHONE)]
    with run_server(config_path) as (_, port):
        for page, participant_id in zip(pages, ("ann", "bob"), strict=True):
            page.goto(format_link(port, f"participant={participant_id}"))
            press_button(page)
        for page in pages:
            expect_text(page, "You have an opponent.")
            press_button(page)
        expect_text(pages[0], re.compile("Your move|your opponent's move"))
        waiting_page, idle_page = pages[::-1] if pages[0].locator(ENABLED_SQUARES).count() else pages
        check_screen(waiting_page, "paired_warning", "If your opponent does not respond within")
        check_screen(waiting_page, "paired_partner_left", "Your opponent has left")
        play_move(idle_page)
        check_screen(idle_page, "paired_left", "You did not respond in time")


def test_researcher_page_needs_its_token(create_page, config_path):
    config_path.write_text(f'groups = ["a", "b"]\n[[block]]\ntask = "consent"\ninstructions = "Form"\n{GAMES_CONFIG}')
    page = create_page(viewport=PHONE)
    with run_server(config_path) as (server, port):
        private_url = server.stderr.readline().split()[-1]
        page.goto(format_link(port, "participant=bob"))
        press_button(page, "I do not agree")
        check_screen(page, "declined", "You have chosen not to take part.")
        page.goto(format_link(port))
        press_button(page, "I agree to take part")
        expect_text(page, "You will play")
        page.goto(private_url.partition("#")[0])
        check_screen(page, "researcher_refused", "This page is private.")
        for page in (create_page(), create_page(viewport=PHONE)):
            page.goto(private_url)
            check_screen(page, "researcher", "2 of 2: games")
            expect(page.get_by_role("row").filter(has_text="bob")).to_contain_text("Declined")


@pytest.mark.parametrize("status", [408, 429])
def test_answer_is_resent_after_proxy_refuses_it_temporarily(page, config_path, port, status):
    start_game(page, port)
    page.route("**/api/answer", lambda route: route.fulfill(status=status, json={"message": "later"}), times=1)
    play_move(page)
    expect_empty_squares(page, 34)
    assert web.export(config_path).moves.move.tolist() == [0]


def test_double_click_does_not_skip_page_of_instructions(page, config_path):
    pages = "".join(f'[[block.page]]\ntext = "{text}"\n' for text in ("First", "Last"))
    config_path.write_text(f'[[block]]\ntask = "instructions"\n{pages}')
    with run_server(config_path) as (_, port):
        page.goto(format_link(port))
        expect_text(page, "Page 1 of 2")
        page.wait_for_timeout(500)
        page.get_by_role("button", name="Next").dblclick()
        press_button(page, "Back")
        expect_text(page, "Page 1 of 2")


def test_recall_is_not_delayed_beyond_delay_seconds(page, config_path):
    config_path.write_text('[[block]]\ntask = "memory"\ntrials = 1\ndisplay_seconds = 5\ndelay_seconds = 0')
    page.clock.install()
    with run_server(config_path) as (_, port):
        page.goto(format_link(port))
        press_button(page)
        press_button(page, "Show the position")
        expect_text(page, "Memorise this position.")
        wait_for_frame(page)
        # The page's clock stops at the end of the display, and then advances by less than the debounce interval.
        page.clock.pause_at(page.evaluate("Date.now() / 1000 + 6"))
        for _ in range(30):
            page.wait_for_timeout(100)
            page.clock.run_for(10)
        expect_text(page, "Rebuild the position.")
