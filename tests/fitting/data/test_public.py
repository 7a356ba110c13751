import functools
import hashlib
import http.server
import threading

import pytest

import fitting
from agents import Random
from fitting.data import public
from fourinarow_env import InputError
from tests.helpers import simulate_trials


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A directory with one simulated data set. It is also the default mirror, so that no test uses the internet."""
    directory = tmp_path / "mirror"
    directory.mkdir()
    fitting.write_trials(simulate_trials(Random(), games=2), directory / "toy.csv")
    sha256 = hashlib.sha256((directory / "toy.csv").read_bytes()).hexdigest()
    monkeypatch.setitem(public.PUBLIC_DATASETS, "toy", ("toy.csv", sha256))
    monkeypatch.setenv("FOURINAROW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FOURINAROW_MIRROR", str(directory))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return directory


@pytest.fixture
def server(mirror):
    """The base URL of a local HTTP server for `mirror`, and the list of paths requested from it."""
    requested_paths = []

    class RecordingHandler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requested_paths.append(self.path)

    handler_factory = functools.partial(RecordingHandler, directory=mirror)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler_factory) as http_server:
        threading.Thread(target=http_server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        yield f"http://127.0.0.1:{http_server.server_port}", requested_paths
        http_server.shutdown()


def test_download_is_cached_and_corrupt_copy_is_replaced(mirror, server):
    base_url, requested_paths = server
    path = fitting.download("toy", base_url)
    assert fitting.download("toy", base_url) == path
    assert requested_paths == ["/toy.csv"]
    path.write_text("corrupt")
    assert fitting.download("toy", base_url).read_bytes() == (mirror / "toy.csv").read_bytes()


def test_hash_mismatch_or_missing_file_raises_and_caches_nothing(mirror, server, tmp_path):
    base_url, _ = server
    (mirror / "toy.csv").write_text("different content")
    with pytest.raises(InputError, match=r"(?s)cannot download toy\.csv .* hash"):
        fitting.download("toy", base_url)
    with pytest.raises(InputError, match="404"):
        fitting.download("toy", f"{base_url}/missing")
    assert not list((tmp_path / "cache").iterdir())


def test_read_trials_resolves_public_names(mirror):
    assert len(fitting.read_trials("public:toy")) == len(fitting.read_trials(mirror / "toy.csv"))
    with pytest.raises(InputError, match="unknown public data set 'humans'"):
        fitting.read_trials("public:humans")


def test_hashes_match_authors_files(mirror, human_data):
    for name in public.PUBLIC_DATASETS.keys() - {"toy", "turing"}:  # that directory has no copy of turing.csv
        assert fitting.download(name, human_data / "site").stat().st_size > 100_000
