import pytest

from experiments.web.common.urls import get_allowed_hosts
from fourinarow_env import InputError


def test_allowed_hosts_have_brackets_around_ipv6_addresses():
    assert get_allowed_hosts("http://[2001:DB8::1]:8000/") == ["localhost", "127.0.0.1", "[::1]", "[2001:db8::1]"]


@pytest.mark.parametrize("url", ["", "ftp://lab.example.org/", "http://[/", "https://*/", "https://*.example.org/"])
def test_invalid_or_wildcard_url_raises_input_error(url):
    with pytest.raises(InputError, match="an absolute URL"):
        get_allowed_hosts(url)
