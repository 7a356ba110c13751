"""Host names and URLs of the server. This module does not need the `web` extra."""

from urllib.parse import urlsplit

from fourinarow_env import InputError

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


def format_url_host(host: str) -> str:
    """Return `host` as written in a URL or a Host header, where an IPv6 address has brackets."""
    return f"[{host}]" if ":" in host else host


def get_allowed_hosts(url: str | None) -> list[str]:
    """List the accepted values of the Host header, without ports.

    Args:
        url: The public URL of the server, if it has one.

    Returns:
        The loopback hosts, and the host of `url`.

    Raises:
        InputError: `url` is not an absolute HTTP or HTTPS URL.
    """
    hosts = list(LOOPBACK_HOSTS)
    if url is not None:
        hosts.append(_parse_host(url))
    return [format_url_host(host) for host in hosts]


def get_origin(url: str) -> str:
    """Return the Origin header that a browser sends from the page at `url`. It omits a default port."""
    components = urlsplit(url.lower())
    default_port = ":443" if components.scheme == "https" else ":80"
    return f"{components.scheme}://{components.netloc.removesuffix(default_port)}"


def _parse_host(url: str) -> str:
    try:
        host = urlsplit(url).hostname
    except ValueError:
        host = None
    # `TrustedHostMiddleware` would interpret "*" as a wildcard.
    if not url.startswith(("http://", "https://")) or not host or "*" in host:
        raise InputError(f"url must be an absolute URL, such as https://lab.example.org/game/, not {url!r}")
    return host
