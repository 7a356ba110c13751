import os
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from starlette.testclient import TestClient

import agents
from experiments.web.workbench.routes import create_workbench_app

# The SHA-256 of the style sheet "body {}", which Playwright injects before a screenshot in Firefox.
SCREENSHOT_STYLE_HASH = "YjaKGiklmzC6wjXA513HAMmzus8VE61XCOT+SmwNZWA="


@pytest.fixture
def config_path(tmp_path):
    return tmp_path / "study.toml"


@pytest.fixture(scope="session")
def workbench_client(tmp_path_factory):
    fits_path = tmp_path_factory.mktemp("study") / "fits.csv"
    pd.DataFrame([{"participant": "<b>", **vars(agents.Cognitive())}]).to_csv(fits_path)
    agent_specs = [str(fits_path), "tests.helpers:choose_first_square"]
    app = create_workbench_app(agent_specs, url="https://Lab.example.org:443/game/")
    return TestClient(app, "http://localhost:8000")


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, or the Firefox executable that FOURINAROW_FIREFOX names."""
    firefox_path = os.environ.get("FOURINAROW_FIREFOX")
    chromium_path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not (firefox_path or chromium_path):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        if firefox_path:
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox_path)
        else:
            yield playwright.chromium.launch(executable_path=chromium_path)


@pytest.fixture
def create_page(browser):
    """Creates a page with separate storage, from the options of a browser context.

    The test fails on a script error, a content security policy violation or an external request.
    """
    errors = []
    contexts = []

    def record_policy_violation(message):
        if "Content Security" in message.text:  # Firefox reports a violation as a script error instead
            errors.append(message.text)

    def record_external_request(request):
        if not request.url.startswith("http://127.0.0.1:"):
            errors.append(request.url)

    def create(**options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1200, "height": 760}} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("console", record_policy_violation)
        page.on("request", record_external_request)
        return page

    yield create
    for context in contexts:
        context.close()
    assert not [error for error in errors if SCREENSHOT_STYLE_HASH not in error]


@pytest.fixture
def page(create_page):
    return create_page()
