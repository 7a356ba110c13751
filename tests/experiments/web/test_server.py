import socket

import pytest

from experiments import web
from fourinarow_env import InputError


def test_port_in_use_raises_input_error():
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(InputError, match="another --port"):
        web.serve(port=listener.getsockname()[1])


def test_url_without_scheme_raises_input_error():
    with pytest.raises(InputError, match="an absolute URL"):
        web.serve(port=0, url="lab.example.org")


def test_non_loopback_host_requires_url():
    with pytest.raises(InputError, match="pass --url"):
        web.serve(host="0.0.0.0", port=0)
