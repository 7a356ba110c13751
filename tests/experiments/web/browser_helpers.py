"""Steps that browser tests share. Set FOURINAROW_SCREENSHOTS to a directory to save screenshots there."""

import os
import re

from playwright.sync_api import expect

ENABLED_SQUARES = ".square[aria-disabled=false]:visible"

expect.set_options(timeout=30_000)


def save_screenshot(page, name):
    if directory := os.environ.get("FOURINAROW_SCREENSHOTS"):
        page.screenshot(path=f"{directory}/{name}.png", full_page=True)


def assert_no_overflow(page, screenshot_name):
    original_size = page.viewport_size
    for device, width in (("wide", original_size["width"]), ("phone", 360)):
        page.set_viewport_size({**original_size, "width": width})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        save_screenshot(page, f"{screenshot_name}_{device}")
    page.set_viewport_size(original_size)


def finish_game(page, status_selector):
    enabled_squares = page.locator(ENABLED_SQUARES)
    result_status = page.locator(status_selector).filter(has_text=re.compile("win|won|lost|draw"))
    while True:
        expect(enabled_squares.first.or_(result_status)).to_be_visible()
        enabled_count = enabled_squares.count()
        if not enabled_count:
            return
        enabled_squares.nth(enabled_count // 3).click()
