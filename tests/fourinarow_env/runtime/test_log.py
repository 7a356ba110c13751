"""The `fourinarow` logger and the progress messages."""

import logging

from fourinarow_env.runtime import progress
from fourinarow_env.runtime.log import logger


def test_messages_go_to_stderr_without_configuration(capsys):
    logger.info("100% read")
    assert capsys.readouterr() == ("", "100% read\n")


def test_progress_is_logged_as_percentage(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_INTERVAL_SECONDS", -1)
    with progress.track_progress("Fitting", total=4) as on_progress:
        on_progress(1)
        on_progress(2)
    assert capsys.readouterr().err == "Fitting: 25%\nFitting: 75%\n"


def test_warning_level_silences_status_and_progress(capsys, caplog, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_INTERVAL_SECONDS", -1)
    with caplog.at_level(logging.WARNING, logger="fourinarow"):
        logger.info("status")
        logger.warning("skipped row")
        with progress.track_progress("Fitting", total=1) as on_progress:
            on_progress(1)
    assert capsys.readouterr().err == "skipped row\n"
