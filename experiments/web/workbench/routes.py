"""The workbench's HTTP API. The browser stores the games, so the server is stateless."""

import contextlib
import functools
import math
import os
import threading
from collections.abc import AsyncIterator, Iterable, Iterator
from http import HTTPStatus
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, FastAPI, HTTPException
from pydantic import Field

import agents
from agents.cognitive.readouts import has_search_tree
from agents.pretrained.ladder import LEVEL_COUNT
from experiments.web.common.app import RequestBody, create_app
from experiments.web.common.board_view import serialize_board
from experiments.web.workbench.distribution import SAMPLE_COUNT, sample_distribution
from experiments.web.workbench.player_fit import MIN_FIT_MOVES, fit_player, load_fit_kernels
from experiments.web.workbench.player_summary import summarise_player
from experiments.web.workbench.registry import AgentRegistry
from experiments.web.workbench.search_view import serialize_search
from experiments.web.workbench.sliders import apply_overrides, serialize_sliders
from fitting.data import PlayedGame, read_played_games
from fourinarow_env import Board, InputError, Policy, choose_move
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.rules.legality import get_board_error
from fourinarow_env.runtime.log import logger

_SOLVER_NODES_PER_SQUARE = 150_000  # at most about two seconds per board
_PREVIEW_SECONDS = 0.02  # of sampling, so that the heat map follows a slider
_REFINEMENT_SECONDS = 0.25
_MAX_USER_GAMES = 150
_MAX_RECORDED_GAMES = 5000
_MAX_CONCURRENT_REQUESTS = {"agent": 4, "solver": 1, "fitting": 1}
_QUEUE_TIMEOUT_SECONDS = 10

_Name = Annotated[str, Field(max_length=500)]
_Seed = Annotated[int, Field(ge=0, lt=2**53)]  # the integers that JavaScript represents exactly
_Overrides = Annotated[dict[_Name, float], Field(max_length=50, default_factory=dict)]
_Square = Annotated[int, Field(ge=0, lt=SQUARE_COUNT)]


class _Game(RequestBody):
    moves: Annotated[list[_Square], Field(max_length=SQUARE_COUNT)]
    colour: Literal[0, 1]  # the user's colour


class _PlayRequest(_Game):
    agent: _Name
    seed: _Seed
    level: Annotated[int, Field(ge=1, le=LEVEL_COUNT)] = 3  # staircase level; the response has the level after the game


class _BoardRequest(RequestBody):
    marks: Annotated[str, Field(max_length=100)]  # the board, as `Board.from_text` parses it


class _InspectRequest(_BoardRequest):
    agent: _Name | None  # None to get only the board
    overrides: _Overrides
    seed: _Seed = 0


class _RefineRequest(_BoardRequest):
    agent: _Name
    overrides: _Overrides
    start: Annotated[int, Field(ge=0, lt=SAMPLE_COUNT)]  # the number of samples that the page has


class _FitRequest(RequestBody):
    games: Annotated[list[_Game], Field(max_length=_MAX_USER_GAMES)]


class _WorkbenchApi:
    """The request handlers, which FastAPI calls from several threads."""

    def __init__(self, registry: AgentRegistry, recorded_games: list[PlayedGame]) -> None:
        self._registry = registry
        self._recorded_games = recorded_games
        self._semaphores = {kind: threading.Semaphore(limit) for kind, limit in _MAX_CONCURRENT_REQUESTS.items()}

    def get_config(self) -> dict[str, object]:
        """Return the agents, recorded games and limits that the page loads at startup."""
        return {
            "agents": self._registry.serialize_entries(),
            "games": [game._asdict() for game in self._recorded_games],
            "sample_count": SAMPLE_COUNT,
            "min_fit_moves": MIN_FIT_MOVES,
            "max_user_games": _MAX_USER_GAMES,
        }

    def play_turn(self, request: _PlayRequest) -> dict[str, object]:
        """Return the game in `request`, extended by the agent's move if the agent is to move."""
        moves = list(request.moves)
        board = Board.from_moves(moves)
        policy = self._registry.get_pool(request.agent).draw(request.seed)
        if board.to_move != request.colour and not board.is_over:
            rng = np.random.default_rng([request.seed, len(moves)])
            with self._acquire_slot("agent"):
                square = choose_move(policy, board, rng)
            moves.append(square)
            board = board.play(square)
        staircase = agents.Staircase(request.level).after(board.reward(request.colour))
        last_move = moves[-1] if moves else None
        return {"moves": moves, "board": serialize_board(board, last_move), "level": staircase.level}

    def inspect_board(self, request: _InspectRequest) -> dict[str, object]:
        """Return the sliders of the agent in `request` and, if the board is playable, its moves and search."""
        board = Board.from_text(request.marks)
        board_error = get_board_error(*board)
        try:
            board_view = serialize_board(board)
        except InputError as error:  # both colours have four in a row, so there is no winner to report
            board_view = {"marks": request.marks}
            board_error = str(error)
        response: dict[str, object] = {"board": board_view, "board_error": board_error, "sliders": []}
        if request.agent is None:
            return response
        default_policy = self._registry.get_policy(request.agent)
        policy = apply_overrides(default_policy, request.overrides)
        response["sliders"] = serialize_sliders(default_policy)
        if not board_error:
            with self._acquire_slot("agent"):
                response |= _inspect_policy(policy, board, request.seed)
        return response

    def refine_distribution(self, request: _RefineRequest) -> dict[str, object]:
        """Return the next samples of the move distribution that `inspect_board` began for the same `request`."""
        policy = apply_overrides(self._registry.get_policy(request.agent), request.overrides)
        with self._acquire_slot("agent"):
            return sample_distribution(policy, Board.from_text(request.marks), request.start, _REFINEMENT_SECONDS)

    def solve_board(self, request: _BoardRequest) -> list[float | None]:
        """Return the value of every square of the board in `request`, or None if it is occupied or unsolved."""
        with self._acquire_slot("solver"):
            return _solve_moves(Board.from_text(request.marks))

    def fit_games(self, request: _FitRequest) -> dict[str, object]:
        """Fit the cognitive model to the user's moves in `request`. There are no metrics if it explains none."""
        with self._acquire_slot("fitting"):
            fit = fit_player([(game.moves, game.colour) for game in request.games])
        return {"move_count": fit.move_count, "metrics": summarise_player(fit.draws) if fit.draws else []}

    @contextlib.contextmanager
    def _acquire_slot(self, request_kind: str) -> Iterator[None]:
        semaphore = self._semaphores[request_kind]
        if not semaphore.acquire(timeout=_QUEUE_TIMEOUT_SECONDS):
            message = f"the server is busy with other {request_kind} requests: try again"
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, message)
        try:
            yield
        finally:
            semaphore.release()


def create_workbench_app(
    agent_specs: Iterable[str] = (), games_path: str | os.PathLike[str] | None = None, url: str | None = None
) -> FastAPI:
    """Create the workbench application.

    Args:
        agent_specs: Additional agents or groups, in the syntax of the command line.
        games_path: A file of games or moves to step through.
        url: The public URL of the server, if it has one.

    Returns:
        The ASGI application.

    Raises:
        InputError: An agent, the file or `url` is invalid.
    """
    registry = AgentRegistry(agent_specs)
    recorded_games = [] if games_path is None else read_played_games(games_path)
    if len(recorded_games) > _MAX_RECORDED_GAMES:
        logger.warning(
            f"{games_path} has {len(recorded_games):,} games. Only the first {_MAX_RECORDED_GAMES:,} are listed"
        )
    api = _WorkbenchApi(registry, recorded_games[:_MAX_RECORDED_GAMES])
    router = APIRouter(lifespan=_prepare_fitting)
    router.add_api_route("/config", api.get_config, methods=["GET"])
    router.add_api_route("/play", api.play_turn, methods=["POST"])
    router.add_api_route("/inspect", api.inspect_board, methods=["POST"])
    router.add_api_route("/refine", api.refine_distribution, methods=["POST"])
    router.add_api_route("/solve", api.solve_board, methods=["POST"])
    router.add_api_route("/fit", api.fit_games, methods=["POST"])

    # Load or compile the kernels before the first request.
    for name in ("cognitive", "extended", "human_net"):
        _inspect_policy(agents.make(name), Board(), seed=0)
    return create_app("workbench", router, url)


@contextlib.asynccontextmanager
async def _prepare_fitting(app: FastAPI) -> AsyncIterator[None]:
    """Load the kernels of a fit in the background, because the other tabs need not wait for them."""
    threading.Thread(target=load_fit_kernels, daemon=True).start()
    yield


def _inspect_policy(policy: Policy, board: Board, seed: int) -> dict[str, object]:
    return {
        "distribution": sample_distribution(policy, board, 0, _PREVIEW_SECONDS),
        "search": serialize_search(policy, board, seed) if has_search_tree(policy) else None,
    }


@functools.lru_cache(maxsize=4096)
def _solve_moves(board: Board) -> list[float | None]:
    values = agents.solve_moves([board], _SOLVER_NODES_PER_SQUARE, progress=False)[0]
    return [None if math.isnan(value) else value for value in values.tolist()]
