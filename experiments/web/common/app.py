"""The application factory: middleware, JSON error responses and static files."""

import mimetypes
from http import HTTPStatus
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware

from experiments.web.common.security import SecurityMiddleware, make_error_response
from experiments.web.common.urls import get_allowed_hosts
from fourinarow_env import InputError

_STATIC_DIRECTORY = Path(__file__).parents[1] / "static"
# The Windows registry can override these, and a browser rejects a module or a style sheet of another type.
_MEDIA_TYPES_BY_SUFFIX = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}
_MAX_BODY_BYTES = 32_000
_MAX_REPORTED_FIELD_LENGTH = 80


class RequestBody(BaseModel):
    """A JSON request body that rejects unknown keys, values of another type and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def create_app(name: str, router: APIRouter, url: str | None, link_query: str = "") -> FastAPI:
    """Create an application that serves an API and a page.

    Args:
        name: The subdirectory of `static` that contains the page.
        router: The routes to serve under `/api`.
        url: The public URL of the server, if it has one.
        link_query: The query string of a link to the page. It is stored as `state.link_query`.

    Returns:
        The ASGI application.

    Raises:
        InputError: `url` is invalid.
    """
    app = FastAPI(openapi_url=None, max_body_size=_MAX_BODY_BYTES)
    app.state.link_query = link_query
    # Validating the Host header prevents DNS rebinding.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=get_allowed_hosts(url), www_redirect=False)
    app.add_middleware(SecurityMiddleware, url=url)
    for error_type in (InputError, RequestValidationError, HTTPException):
        app.add_exception_handler(error_type, _handle_error)
    app.include_router(router, prefix="/api")
    for suffix, media_type in _MEDIA_TYPES_BY_SUFFIX.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/shared", StaticFiles(directory=_STATIC_DIRECTORY / "shared"))
    app.mount("/", StaticFiles(directory=_STATIC_DIRECTORY / name, html=True))
    return app


async def _handle_error(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return make_error_response(error.detail, error.status_code)
    if isinstance(error, RequestValidationError):
        details = error.errors()[0]
        field_name = ascii(details["loc"][-1])[:_MAX_REPORTED_FIELD_LENGTH]
        message = f"{field_name}: {details['msg']}"
    else:
        message = str(error)
    # A message can quote the request, whose lone surrogates cannot be encoded as UTF-8.
    encodable_message = message.encode(errors="replace").decode()
    return make_error_response(encodable_message, HTTPStatus.BAD_REQUEST)
