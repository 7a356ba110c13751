"""Rendering a board as text, as an RGB image or as SVG."""

import functools
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from fourinarow_env.rules import BLACK, COLUMN_COUNT, ROW_COUNT, SQUARE_COUNT, WHITE
from fourinarow_env.runtime.errors import InputError

Image = NDArray[np.uint8]

SYMBOLS = "XO."  # indexed by BLACK, WHITE and `_EMPTY`
_EMPTY = 2

RENDER_METADATA: dict[str, Any] = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 2}

_SQUARE_PIXELS = 64
_BACKGROUND_RGB = (196, 200, 206)
_GRID_RGB = (120, 126, 134)
_STONE_RGB = {BLACK: (24, 24, 28), WHITE: (252, 252, 250)}


def render_text(black: int, white: int) -> str:
    """Render the bitboards `black` and `white` as four lines of `SYMBOLS`."""
    return "\n".join(" ".join(SYMBOLS[occupant] for occupant in row) for row in _get_occupants(black, white))


def render_image(black: int, white: int) -> Image:
    """Render the bitboards `black` and `white` as a `[256, 576, 3]` RGB image."""
    image_rows = [np.hstack([_render_square(occupant) for occupant in row]) for row in _get_occupants(black, white)]
    return np.vstack(image_rows)


def render_svg(black: int, white: int) -> str:
    """Render the bitboards `black` and `white` as an SVG document that shows the index of each empty square."""
    elements = []
    for square in range(SQUARE_COUNT):
        row, column = divmod(square, COLUMN_COUNT)
        x = 10 * column
        y = 10 * row
        occupant = _get_occupant(black, white, square)
        elements.append(
            f'<rect x="{x}" y="{y}" width="10" height="10" fill="rgb{_BACKGROUND_RGB}" stroke="rgb{_GRID_RGB}"/>'
        )
        if occupant == _EMPTY:
            elements.append(f'<text x="{x + 5}" y="{y + 6}" fill="rgb{_GRID_RGB}">{square}</text>')
        else:
            elements.append(f'<circle cx="{x + 5}" cy="{y + 5}" r="4" fill="rgb{_STONE_RGB[occupant]}"/>')
    style = 'stroke-width=".2" font-size="3" font-family="sans-serif" text-anchor="middle"'
    size = 'width="324" height="144" viewBox="0 0 90 40"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>{"".join(elements)}</svg>'


def validate_render_mode(render_mode: str | None) -> str | None:
    """Return `render_mode`, or raise `InputError` if it is neither None nor a supported mode."""
    if render_mode not in (None, *RENDER_METADATA["render_modes"]):
        raise InputError(f"render_mode must be one of {RENDER_METADATA['render_modes']}, not {render_mode!r}")
    return render_mode


def render_board(black: int, white: int, render_mode: str | None) -> str | Image | None:
    """Implement an environment's `render` method.

    Args:
        black: Black's bitboard.
        white: White's bitboard.
        render_mode: The environment's render mode.

    Returns:
        Text for "ansi", an image for "rgb_array", and otherwise None. The mode "human" prints the text.
    """
    match render_mode:
        case "ansi":
            return render_text(black, white)
        case "rgb_array":
            return render_image(black, white)
        case "human":
            print(render_text(black, white), end="\n\n")
        case _:
            gymnasium.logger.warn("render() has no effect because the environment was created with render_mode=None")
    return None


def _get_occupant(black: int, white: int, square: int) -> int:
    if black >> square & 1:
        return BLACK
    if white >> square & 1:
        return WHITE
    return _EMPTY


def _get_occupants(black: int, white: int) -> list[list[int]]:
    """Return BLACK, WHITE or `_EMPTY` for each square, by row and column."""
    return [
        [_get_occupant(black, white, row * COLUMN_COUNT + column) for column in range(COLUMN_COUNT)]
        for row in range(ROW_COUNT)
    ]


@functools.cache
def _render_square(occupant: int) -> Image:
    pixels = np.full((_SQUARE_PIXELS, _SQUARE_PIXELS, 3), _GRID_RGB, float)
    pixels[1:-1, 1:-1] = _BACKGROUND_RGB
    if occupant != _EMPTY:
        offsets = np.arange(_SQUARE_PIXELS) - (_SQUARE_PIXELS - 1) / 2
        distance_to_edge = 0.4 * _SQUARE_PIXELS - np.hypot(offsets[:, None], offsets)
        opacity = np.clip(distance_to_edge + 0.5, 0, 1)  # anti-aliasing over one pixel
        pixels += opacity[..., None] * (_STONE_RGB[occupant] - pixels)
    return pixels.round().astype(np.uint8)
