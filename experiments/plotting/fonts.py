"""Finding installed fonts for the characters that matplotlib's default font lacks."""

import functools
from typing import TYPE_CHECKING

from fourinarow_env.runtime.log import logger

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.ft2font import FT2Font


def apply_fallback_fonts(figure: Figure) -> bool:
    """Add the fonts that the texts of a drawn `figure` need to their font families. Return whether any text changed."""
    from matplotlib.text import Text

    is_changed = False
    for text in figure.findobj(Text):
        families = text.get_fontfamily()
        fallback_families = {_find_fallback_family(character) for character in _find_missing_glyphs(text.get_text())}
        if new_families := sorted(fallback_families - {"", *families}):
            text.set_fontfamily([*families, *new_families])
            is_changed = True
    return is_changed


def escape_missing_glyphs(text: str) -> str:
    """Replace each character of `text` that no installed font has with its escape sequence, so that names differ."""
    for character in _find_missing_glyphs(text):
        if not _find_fallback_family(character):
            _log_missing_font_once()
            text = text.replace(character, character.encode("unicode_escape").decode())
    return text


@functools.cache
def _log_missing_font_once() -> None:
    logger.warning("No installed font has every character of the names, so plots show escapes. Install the Noto fonts")


def _find_missing_glyphs(text: str) -> set[str]:
    """Return the characters of `text` that the default font lacks."""
    from matplotlib import font_manager

    if text.isascii():
        return set()
    default_font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    return {character for character in text if not character.isascii() and not _has_glyph(default_font, character)}


@functools.cache
def _find_fallback_family(character: str) -> str:
    """Return the family of an installed font that has `character`, registered with matplotlib, or "" if none has."""
    for path, code_points in _read_installed_fonts().items():
        if ord(character) in code_points:
            return _register_font(path)
    return ""


@functools.cache
def _register_font(path: str) -> str:
    """Return the family of the font file `path`. Matplotlib's cached list lacks fonts that were installed after it."""
    from matplotlib import font_manager

    font_manager.fontManager.addfont(path)
    return font_manager.get_font(path).family_name


@functools.cache
def _read_installed_fonts() -> dict[str, frozenset[int]]:
    """Return the code points of each usable font file by its path, with regular styles before bold and italic."""
    from matplotlib import font_manager
    from matplotlib.ft2font import FT2Font

    entries = []
    for path in font_manager.findSystemFonts():
        try:
            font = FT2Font(path)
        except OSError, RuntimeError:
            continue
        # Matplotlib cannot draw a bitmap font, and the glyphs of macOS's LastResort are placeholders.
        if font.scalable and "LastResort" not in font.postscript_name:
            entries.append((font.style_flags.value, path, frozenset(font.get_charmap())))
    return {path: code_points for _, path, code_points in sorted(entries)}


def _has_glyph(font: FT2Font, character: str) -> bool:
    return font.get_char_index(ord(character)) != 0
