"""Helpers for tests of the experiment's pages."""

from playwright.sync_api import expect

from tests.experiments.web.browser_helpers import save_screenshot


def format_link(port, query="participant=ann"):
    return f"http://127.0.0.1:{port}/?{query}"


def expect_text(page, text):
    expect(page.get_by_text(text).filter(visible=True)).to_be_visible()


def wait_for_frame(page):
    """Wait until the page accepts an answer, which it does from the frame that displays the screen."""
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")


def press_element(page, locator):
    """Click `locator`, or tap it on a touch screen."""
    expect(locator).to_be_enabled()
    wait_for_frame(page)
    if page.evaluate("navigator.maxTouchPoints"):
        locator.tap()
    else:
        locator.click()


def press_button(page, name="Continue"):
    press_element(page, page.get_by_role("button", name=name, exact=True))


def check_screen(page, name, text):
    """Assert that `text` is visible, that nothing overflows sideways, and that a trial needs no scrolling."""
    expect_text(page, text)
    width, height = page.viewport_size.values()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    if page.locator("#trial").is_visible():
        assert page.evaluate("scrollY") == 0
        assert page.evaluate("document.getElementById('trial').getBoundingClientRect().bottom") <= height
    save_screenshot(page, f"{width}x{height}_{name}")
