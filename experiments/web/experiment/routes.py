"""The experiment's HTTP API: the schemas of requests, and the status codes of errors."""

import re
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import Field

from experiments.web.common.app import RequestBody, create_app
from experiments.web.common.security import make_error_response
from experiments.web.experiment.config import load_experiment
from experiments.web.experiment.database import AccessDeniedError, ExperimentDatabase
from experiments.web.experiment.database_connection import StorageError, get_database_path
from experiments.web.experiment.schema import ExperimentConfig
from experiments.web.experiment.service import ExperimentService
from experiments.web.experiment.task import Answer, JsonObject
from fourinarow_env import InputError
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.log import logger

_ID_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}"

type _Duration = Annotated[float, Field(ge=0, le=1e8)]
type _SecretKey = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class _JoinRequest(RequestBody):
    participant: str  # validated by the handler, whose message is for the participant
    key: _SecretKey
    link_parameters: Annotated[dict[str, str], Field(alias="link")] = {}


class _ParticipantCredentials(RequestBody):
    participant: Annotated[str, Field(pattern=f"^{_ID_PATTERN}$")]
    key: _SecretKey


class _AnswerRequest(_ParticipantCredentials):
    step: Annotated[int, Field(ge=0, lt=2**31)]
    answer: Any = None  # validated by the task
    seconds: _Duration
    is_interrupted: Annotated[bool, Field(alias="interrupted")] = False
    dwell_times: Annotated[
        list[_Duration] | None, Field(alias="dwell", min_length=SQUARE_COUNT, max_length=SQUARE_COUNT)
    ] = None


class _ProgressRequest(RequestBody):
    token: str


def create_experiment_app(path: Path, url: str | None = None) -> FastAPI:
    """Create the application of an experiment, and its database if there is none.

    Args:
        path: The experiment's TOML file.
        url: The public URL of the server, if it has one.

    Returns:
        The ASGI application. `state.researcher_path` is the secret address of the researcher's page.

    Raises:
        InputError: The file or `url` is invalid, or the database is unusable or belongs to another experiment.
    """
    experiment = load_experiment(path)
    service = ExperimentService(experiment, ExperimentDatabase(get_database_path(path), create=True))
    for task in experiment.tasks:
        task.warm_up()
    router = _create_router(experiment.config, service)
    app = create_app("experiment", router, url, link_query=f"?{experiment.config.id_parameter}=ID")
    # A browser does not send the fragment, so the token stays out of a proxy's log.
    app.state.researcher_path = f"researcher.html#{service.researcher_token}"
    app.add_exception_handler(AccessDeniedError, _handle_access_denied)
    app.add_exception_handler(StorageError, _handle_storage_error)
    return app


def _create_router(config: ExperimentConfig, service: ExperimentService) -> APIRouter:
    router = APIRouter()

    @router.post("/answer")
    async def submit_answer(request: _AnswerRequest) -> JsonObject:
        answer = Answer(request.answer, request.seconds, request.is_interrupted, request.dwell_times)
        return await service.submit_answer(request.participant, request.key, request.step, answer)

    @router.post("/poll")
    async def poll_session(request: _ParticipantCredentials) -> JsonObject:
        return await service.poll(request.participant, request.key)

    @router.get("/link")
    async def get_link_format() -> JsonObject:
        return {"id_parameter": config.id_parameter, "link_parameters": config.link_parameters}

    @router.post("/join")
    async def join_experiment(request: _JoinRequest) -> JsonObject:
        if not re.fullmatch(_ID_PATTERN, request.participant):
            raise InputError(
                f"This link has no valid id after {config.id_parameter}=. "
                "Please open the study from the site where you found it, or ask the experimenter for your link."
            )
        return await service.join(request.participant, request.key, request.link_parameters)

    @router.post("/progress")
    async def get_progress(request: _ProgressRequest) -> JsonObject:
        return await service.get_progress(request.token)

    return router


async def _handle_access_denied(request: Request, error: Exception) -> JSONResponse:
    return make_error_response(str(error), HTTPStatus.FORBIDDEN)


async def _handle_storage_error(request: Request, error: Exception) -> JSONResponse:
    logger.warning(f"Error: {error}")
    # The page retries after a 5xx status.
    return make_error_response("The database is temporarily unavailable.", HTTPStatus.SERVICE_UNAVAILABLE)
