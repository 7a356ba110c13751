"""The text of a file in any common encoding, which may be compressed by gzip or be an Excel workbook."""

import csv
import gzip
import io
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

from fourinarow_env import InputError

MAX_FILE_BYTES = 2**30  # after decompression; about ten million moves

_CHUNK_BYTES = 2**20
_GZIP_SIGNATURE = b"\x1f\x8b"
_ZIP_SIGNATURE = b"PK\x03\x04"
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "iso-8859-1")
_MAX_EXACT_INTEGER = 1e15  # a spreadsheet keeps 15 digits
_MIN_TABLE_WIDTH = 3
_MAX_SHEET_CELLS = 100_000_000


class FileContent(NamedTuple):
    """A decoded file.

    Attributes:
        text: Its text. A workbook's sheet is separated by tabs, with one line per row.
        encoding: The name of its encoding, or "xlsx" for a workbook.
    """

    text: str
    encoding: str

    @property
    def is_unicode(self) -> bool:
        """Whether the encoding is unambiguous. The single-byte encodings of different regions look alike."""
        return self.encoding.lower().startswith(("utf", "ascii", "xlsx"))


def read_file_content(path: Path) -> FileContent:
    """Read and decode the file `path`. Raise `InputError` if it is unreadable, too large or not text."""
    import chardet  # slow to import

    content = _read_bytes(path)
    if content.startswith(_ZIP_SIGNATURE):
        return FileContent(_format_workbook(path, content), "xlsx")
    encoding = chardet.detect(content, max_bytes=MAX_FILE_BYTES, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    try:
        return FileContent(content.decode(encoding), encoding)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text or an .xlsx workbook: save it as CSV") from None


def _read_bytes(path: Path) -> bytes:
    content = bytearray()
    try:
        with path.open("rb") as file:
            stream = gzip.open(file) if file.peek().startswith(_GZIP_SIGNATURE) else file  # noqa: SIM115
            # In chunks, because `read` allocates the whole requested size.
            while chunk := stream.read(_CHUNK_BYTES):
                content += chunk
                _validate_size(path, len(content))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a corrupt gzip file: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    return bytes(content)


def _validate_size(path: Path, byte_count: int) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise InputError(f"{path} contains more than {MAX_FILE_BYTES:,} bytes: split it into several files")


def _format_workbook(path: Path, content: bytes) -> str:
    """Format the only sheet of a workbook that has a table."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _validate_size(path, sum(member.file_size for member in archive.infolist()))
        rows_by_sheet = _read_sheets(path, content)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on the errors of its archive and XML parsers
        raise InputError(f"{path} is not a valid .xlsx workbook: {error}") from None
    titles = [title for title, rows in rows_by_sheet.items() if _has_table(rows)] or list(rows_by_sheet)
    if len(titles) > 1:
        raise InputError(f"{path} has several sheets ({', '.join(titles)}): save each as a separate file")
    rows = rows_by_sheet[titles[0]] if titles else []
    width = max(map(len, rows), default=0)
    buffer = io.StringIO()
    # Tabs, because a cell of text may have a decimal comma.
    csv.writer(buffer, delimiter="\t").writerows(cells + [""] * (width - len(cells)) for cells in rows)
    return buffer.getvalue()


def _has_table(rows: list[list[str]]) -> bool:
    """Return whether a row has more cells than a sheet of notes would."""
    return any(sum(map(bool, cells)) >= _MIN_TABLE_WIDTH for cells in rows)


def _read_sheets(path: Path, content: bytes) -> dict[str, list[list[str]]]:
    """Return the cells of each non-empty sheet, by its title."""
    import openpyxl  # slow to import

    rows_by_sheet = {}
    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs store wrong dimensions, which would truncate the sheet
        rows = []
        width = 0
        for values in sheet.values:
            rows.append([_format_cell(value) for value in values])
            width = max(width, len(values))
            if len(rows) * max(width, 1) > _MAX_SHEET_CELLS:
                raise InputError(f"{path}: the sheet {sheet.title} spans more than {_MAX_SHEET_CELLS:,} cells")
        if any(map(any, rows)):
            rows_by_sheet[sheet.title] = rows
    return rows_by_sheet


def _format_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < _MAX_EXACT_INTEGER:
        return str(int(value))
    return " ".join(str(value).splitlines())
