"""The commands that display positions in the terminal: `solve` and `play`."""

import enum
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.cli.options import OPPONENT_HELP, Jobs

if TYPE_CHECKING:
    from fourinarow_env import Board

_COLOUR_NAMES = ("Black (X)", "White (O)")
_STONE_SYMBOLS = "XO"
_TERMINAL_COLOUR_BY_SYMBOL = {"X": "red", "O": "cyan"}
_SYMBOL_BY_VALUE: dict[float, str] = {1: "+", 0: "=", -1: "-"}
_UNKNOWN_VALUE_SYMBOL = "?"
_MAX_SQUARE_DIGITS = 9  # a longer number could overflow an integer array
_QUIT_COMMANDS = ("q", "quit")


class Colour(enum.StrEnum):
    """The values of `--colour`."""

    BLACK = "black"
    WHITE = "white"


def solve_position(
    board_text: Annotated[
        str | None, typer.Argument(metavar="BOARD", help="36 characters, row by row: X black, O white, '.' empty.")
    ] = None,
    moves_text: Annotated[
        str, typer.Option("--moves", metavar="SQUARES", help="Squares played from BOARD or the empty board: 13,22,12.")
    ] = "",
    max_nodes: Annotated[
        int | None,
        typer.Option("--max-nodes", min=1, metavar="N", help="Maximum nodes to search per move.  [default: no limit]"),
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Explain a position: its value, the best moves, and a line of perfect play."""
    from experiments.explanation import explain

    board = _parse_position(board_text, moves_text)
    explanation = explain(board, max_nodes, jobs=jobs)

    mover = _COLOUR_NAMES[board.to_move]
    opponent = _COLOUR_NAMES[1 - board.to_move]
    outcome_by_value: dict[float, str] = {1: f"{mover} wins", 0: "It is a draw", -1: f"{opponent} wins"}
    outcome = outcome_by_value.get(explanation.value, "The result is unknown")
    print(f"{mover} to move. {outcome} with perfect play.\n")
    _print_move_values(board, explanation.move_values)
    if explanation.value in (1, 0):
        print("Best moves:", *explanation.best_moves)
    if explanation.line:
        plies = enumerate(explanation.line, start=board.to_move)
        labelled_moves = [f"{_STONE_SYMBOLS[ply % 2]}{square}" for ply, square in plies]
        print("A winning line:" if explanation.value else "A drawing line:", *labelled_moves)


def _parse_position(board_text: str | None, moves_text: str) -> Board:
    from fourinarow_env import Board, InputError
    from fourinarow_env.rules.legality import get_board_error

    board = Board() if board_text is None else Board.from_text(board_text)
    for square in _parse_squares(moves_text):
        board = board.play(square)
    if error_message := get_board_error(*board):
        raise InputError(error_message)
    return board


def _print_move_values(board: Board, move_values: Iterable[float]) -> None:
    value_symbols = [_SYMBOL_BY_VALUE.get(value, _UNKNOWN_VALUE_SYMBOL) for value in move_values]
    for index_row, value_row in zip(_format_rows(board), _format_rows(board, value_symbols), strict=True):
        print(f"{index_row}      {value_row}")
    legend = "A move marked + wins, = draws and - loses."
    if any(value_symbols[square] == _UNKNOWN_VALUE_SYMBOL for square in board.legal_moves):
        legend += f" For {_UNKNOWN_VALUE_SYMBOL}, raise --max-nodes."
    print(f"\n{legend}")


def play_in_terminal(
    opponent_spec: Annotated[
        str | None,
        typer.Argument(metavar="AGENT", help=f"{OPPONENT_HELP}  [default: a ladder level that adapts to you]"),
    ] = None,
    colour: Annotated[
        Colour, typer.Option("--colour", "--color", case_sensitive=False, help="Your colour in the first game.")
    ] = Colour.BLACK,
    game_count: Annotated[
        int, typer.Option("--games", min=1, metavar="N", help="Games to play. Colours alternate.")
    ] = 1,
    record_path: Annotated[
        Path | None, typer.Option("--record", metavar="FILE", help="CSV to append the games to, for rate.")
    ] = None,
    player_name: Annotated[str, typer.Option("--name", metavar="TEXT", help="Your name in the --record file.")] = "you",
    seed: Annotated[
        int | None, typer.Option("--seed", min=0, metavar="N", help="Random seed, for a reproducible opponent.")
    ] = None,
) -> None:
    """Play against an agent in the terminal."""
    from experiments.human_games import play_match
    from fourinarow_env.rules import BLACK, WHITE

    play_match(
        _TerminalInterface(),
        opponent_spec,
        game_count=game_count,
        first_colour=WHITE if colour == Colour.WHITE else BLACK,
        player_name=player_name,
        record_path=record_path,
        seed=seed,
    )


class _TerminalInterface:
    """Implements `experiments.human_games.PlayerInterface` on standard input and output."""

    def show_game_start(self, colour: int, opponent_name: str) -> None:
        """Print the player's `colour`, `opponent_name` and the instructions."""
        instructions = "Get four in a row. Type a square's number, or q to stop."
        print(f"\nYou are {_COLOUR_NAMES[colour]}, against {opponent_name}. {instructions}")

    def request_move(self, moves: list[int]) -> int:
        """Print the board after `moves`, and prompt until the player enters a legal square or quits."""
        from fourinarow_env import InputError

        _print_board(moves)
        while True:
            text = typer.prompt("Your move").strip()
            if text.lower() in _QUIT_COMMANDS:
                raise typer.Exit
            try:
                return _parse_next_move(text, moves)
            except InputError as error:
                print(f"Try again: {error}")

    def show_game_result(self, moves: list[int], reward: int, opponent_name: str) -> None:
        """Print the board after `moves`, and the result that the player's `reward` against `opponent_name` means."""
        _print_board(moves)
        result_by_reward = {1: "You win.", 0: "A draw.", -1: f"{opponent_name} wins."}
        print(result_by_reward[reward])


def _parse_next_move(text: str, moves: list[int]) -> int:
    from fourinarow_env import Board, InputError

    squares = _parse_squares(text)
    if len(squares) != 1:
        raise InputError(f"expected one square, got {len(squares)}")
    Board.from_moves([*moves, *squares])  # raises if the move is illegal
    return squares[0]


def _parse_squares(text: str) -> list[int]:
    from fourinarow_env import InputError
    from fourinarow_env.rules import SQUARE_COUNT

    tokens = text.replace(",", " ").split()
    if not all(token.isdecimal() and len(token) <= _MAX_SQUARE_DIGITS for token in tokens):
        raise InputError(f"a square must be an integer from 0 to {SQUARE_COUNT - 1}, got {text!r}")
    return [int(token) for token in tokens]


def _print_board(moves: list[int]) -> None:
    from fourinarow_env import Board

    text = "\n".join(_format_rows(Board.from_moves(moves)))
    for symbol, terminal_colour in _TERMINAL_COLOUR_BY_SYMBOL.items():
        text = text.replace(symbol, typer.style(symbol, fg=terminal_colour, bold=True))
    if moves:
        last_mover = _STONE_SYMBOLS[(len(moves) - 1) % 2]
        text = f"{last_mover} played {moves[-1]}.\n{text}"
    typer.echo(f"\n{text}")  # strips the colours if the output is not a terminal


def _format_rows(board: Board, labels: list[str] | None = None) -> list[str]:
    """Format the rows of `board`. An empty square shows its entry of `labels`, by default its index."""
    from fourinarow_env.rules import COLUMN_COUNT, SQUARE_COUNT

    if labels is None:
        labels = [str(square) for square in range(SQUARE_COUNT)]
    cells = [label if symbol == "." else symbol for symbol, label in zip(str(board).split(), labels, strict=True)]
    return ["".join(f"{cell:>3}" for cell in row) for row in itertools.batched(cells, COLUMN_COUNT, strict=True)]
