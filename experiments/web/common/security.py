"""Cross-origin checks and security headers, which apply before routing."""

from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from experiments.web.common.urls import get_origin

_SECURITY_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",  # a participant's URL contains their ID
    "cache-control": "no-cache",
}


class SecurityMiddleware:
    """Rejects cross-origin requests, except for following a link, and adds security headers to responses."""

    def __init__(self, app: ASGIApp, url: str | None) -> None:
        """Wrap `app`. The origin of the public `url`, if there is one, counts as the same origin."""
        self._app = app
        self._public_origin = get_origin(url) if url else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Handle one ASGI connection."""

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        error_response = None
        if scope["type"] == "http":
            error_response = self._validate_request(scope["method"], Headers(scope=scope))
        handler = error_response or self._app
        await handler(scope, receive, send_with_headers)

    def _validate_request(self, method: str, headers: Headers) -> JSONResponse | None:
        """Return the error response for a rejected request, or None for an accepted one."""
        origin = headers.get("origin")
        host = headers.get("host", "")
        if origin and origin not in (f"http://{host}", self._public_origin):
            return make_error_response(f"cross-origin request rejected: Origin is {origin!r}", HTTPStatus.FORBIDDEN)

        fetch_site = headers.get("sec-fetch-site", "none")
        is_navigation = method == "GET" and headers.get("sec-fetch-dest") == "document"
        if fetch_site not in ("none", "same-origin") and not is_navigation:
            message = f"cross-origin request rejected: Sec-Fetch-Site is {fetch_site!r}"
            return make_error_response(message, HTTPStatus.FORBIDDEN)

        content_type = headers.get("content-type", "").partition(";")[0]
        if method == "POST" and content_type != "application/json":
            message = f"Content-Type must be application/json, not {content_type!r}"
            return make_error_response(message, HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
        return None


def make_error_response(message: str, status_code: int) -> JSONResponse:
    """Return a response with `status_code` and the JSON body from which the pages read `message`."""
    return JSONResponse({"error": message}, status_code)
