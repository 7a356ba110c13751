"""The response latency of an experiment's server, under the load of concurrent simulated participants."""

import contextlib
import functools
import http.client
import json
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fourinarow_env import InputError
from fourinarow_env.runtime.progress import track_progress

LONG_GAMES_BLOCK = '[[block]]\ntask = "games"\ngames = 1000\n'

_MEAN_DELAYS = (1.0, 0.3, 0.0)  # seconds between a response and the next request; humans take about 5
_QUANTILE_BY_QUANTITY = {"median latency, ms": 0.5, "95th percentile, ms": 0.95, "maximum, ms": 1}
_REQUEST_TIMEOUT_SECONDS = 30
_STARTUP_MESSAGE = re.compile(r"Open http://127\.0\.0\.1:(?P<port>\d+)")


@contextlib.contextmanager
def run_server(*arguments: object) -> Iterator[tuple[subprocess.Popen[str], int]]:
    """Run `fourinarow serve` with `arguments` in a subprocess, and yield the process and its port."""
    command = [sys.executable, "-m", "experiments", "serve", "--port=0", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server, _wait_for_port(server)
        finally:
            server.kill()


def _wait_for_port(server: subprocess.Popen[str]) -> int:
    line = ""
    for line in server.stderr or ():
        if match := _STARTUP_MESSAGE.match(line):
            return int(match["port"])
    raise InputError(f"the server did not start. {line.strip()}")


class Participant:
    """A simulated participant that plays random moves, with the same requests as the browser client.

    Attributes:
        credentials: The id and key that every request includes.
        view: The server's latest response.
    """

    def __init__(self, index: int) -> None:
        """Create the participant whose id and random seed derive from `index`."""
        self.credentials = {"participant": f"simulated_{index}", "key": secrets.token_hex(16)}
        self._rng = np.random.default_rng(index)

    def join_session(self, port: int) -> None:
        """Connect to the local server on `port`, and start or resume the session."""
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=_REQUEST_TIMEOUT_SECONDS)
        self.view = self._post_request("join")

    def submit_response(self) -> int | None:
        """Submit a response, and return its square once the server acknowledges it. Between games it is None."""
        square = None
        if self.view["phase"] == "move":
            empty_squares = [index for index, symbol in enumerate(self.view["board"]["marks"]) if symbol == "."]
            square = int(self._rng.choice(empty_squares))
        self.view = self._post_request("answer", step=self.view["step"], answer=square, seconds=1.0)
        return square

    def _post_request(self, route: str, **fields: object) -> dict[str, Any]:
        body = json.dumps({**self.credentials, **fields}).encode()
        self._connection.request("POST", f"/api/{route}", body, {"content-type": "application/json"})
        response = self._connection.getresponse()
        if response.status != http.HTTPStatus.OK:
            raise InputError(f"POST /api/{route} returned status {response.status}: {response.read().decode()}")
        return json.load(response)


def measure_latencies(participant_count: int = 200, duration_seconds: float = 10) -> pd.DataFrame:
    """Load-test an experiment's server. Its database is in the working directory, because the disk affects latency.

    Args:
        participant_count: Number of concurrent participants.
        duration_seconds: Duration of the test at each mean delay between requests.

    Returns:
        One round, with the throughput and quantiles of the latency at each mean delay.
    """
    participants = [Participant(index) for index in range(participant_count)]
    measurements = {}
    with tempfile.TemporaryDirectory(dir=".") as directory, ThreadPoolExecutor(participant_count) as executor:
        config_path = Path(directory, "load.toml")
        config_path.write_text(f"most_participants = {participant_count}\n{LONG_GAMES_BLOCK}")
        with run_server(config_path) as (_, port), track_progress("Timing", len(_MEAN_DELAYS)) as on_progress:
            for participant in participants:
                participant.join_session(port)
            for mean_delay in _MEAN_DELAYS:
                time_requests = functools.partial(_time_requests, mean_delay, duration_seconds)
                latencies_by_participant = list(executor.map(time_requests, participants, range(participant_count)))
                latencies_ms = 1000 * pd.Series(np.concatenate(latencies_by_participant))  # may be empty
                case = f"mean pause {mean_delay:g} s"
                measurements[case, "replies per second"] = len(latencies_ms) / duration_seconds
                for quantity, quantile in _QUANTILE_BY_QUANTITY.items():
                    measurements[case, quantity] = float(latencies_ms.quantile(quantile))
                on_progress(1)
    return pd.DataFrame(measurements, index=[0])


def _time_requests(mean_delay: float, duration_seconds: float, participant: Participant, seed: int) -> list[float]:
    """Send requests at exponentially distributed delays for `duration_seconds`, and return the seconds each took."""
    rng = np.random.default_rng(seed)
    deadline = time.perf_counter() + duration_seconds
    latencies = []
    while (delay := rng.exponential(mean_delay)) < deadline - time.perf_counter():
        time.sleep(delay)
        start_time = time.perf_counter()
        participant.submit_response()
        latencies.append(time.perf_counter() - start_time)
    return latencies
