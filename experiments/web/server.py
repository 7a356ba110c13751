"""Serving either application with uvicorn."""

import os
import socket
import threading
import webbrowser
from collections.abc import Iterable
from pathlib import Path

from experiments.web.common.urls import LOOPBACK_HOSTS, format_url_host
from fourinarow_env import InputError
from fourinarow_env.runtime.installation import require_extra
from fourinarow_env.runtime.log import logger

# Longer than a reverse proxy's keep-alive timeout, so that the proxy never reuses a closed connection.
_KEEP_ALIVE_SECONDS = 130


def serve(
    experiment: str | os.PathLike[str] | None = None,
    *,
    agents: Iterable[str] = (),
    games: str | os.PathLike[str] | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    url: str | None = None,
    browser: bool = False,
) -> None:
    """Serve the workbench or an experiment until interrupted.

    Args:
        experiment: The TOML file of the experiment to serve, or None for the workbench.
        agents: Additional agents for the workbench, such as a study directory, a trained network or a user's policy.
        games: A file of games or moves to step through in the workbench.
        host: The address to listen on.
        port: The port to listen on. 0 selects a free port.
        url: The public URL of the server, such as "https://lab.example.org/game/".
        browser: Whether to open the workbench in a browser.

    Raises:
        InputError: The `web` extra is missing, an argument or a file is invalid, or the port is unavailable.
    """
    require_extra("web", "serving")
    if experiment and (agents or games):
        raise InputError(
            f"agents and games apply only to the workbench, got experiment={experiment}. "
            "An experiment lists its opponents in its TOML file"
        )
    if not url and host not in LOOPBACK_HOSTS:
        raise InputError(f"host {host} is not a loopback address, so it needs a URL: pass --url (in Python, url)")

    # These modules need the `web` extra.
    import uvicorn

    from experiments.web.experiment.routes import create_experiment_app
    from experiments.web.workbench.routes import create_workbench_app

    with _create_listener(host, port) as listener:
        app = create_experiment_app(Path(experiment), url) if experiment else create_workbench_app(agents, games, url)
        bound_address, bound_port = listener.getsockname()[:2]
        base_url = url or f"http://{format_url_host(bound_address)}:{bound_port}/"
        logger.info(f"Open {base_url}{app.state.link_query}")
        if experiment:
            logger.info(f"The researcher's private page is {base_url.removesuffix('/')}/{app.state.researcher_path}")
        logger.info("Ctrl-C stops the server.")
        if browser and not experiment:
            # `webbrowser.open` blocks while a text-mode browser runs.
            threading.Thread(target=webbrowser.open, args=[base_url], daemon=True).start()
        config = uvicorn.Config(app, log_level="warning", timeout_keep_alive=_KEEP_ALIVE_SECONDS, server_header=False)
        uvicorn.Server(config).run([listener])


def _create_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}. Try another --port") from None
    # With Nagle's algorithm, every response would wait 40 ms for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
