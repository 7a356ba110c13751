"""Tables and output directories, with no knowledge of moves."""

from fitting.storage.column_mapping import ColumnMapping
from fitting.storage.derived_files import write_derived_files
from fitting.storage.directory_listing import list_record_files, list_visible_files
from fitting.storage.exported_table import find_current_table
from fitting.storage.output_files import is_incomplete_output, write_output_files
from fitting.storage.run_directory import STUDY_PRIORS_FILENAME, RunDirectory, create_directory, is_study_directory
from fitting.storage.sorting import get_natural_sort_key, order_labels, parse_label_numbers
from fitting.storage.table_reader import read_table
from fitting.storage.table_writer import format_csv, write_table
from fitting.storage.tables import InvalidRowsError, Source, Table
from fitting.storage.text_file import TextFile
from fitting.storage.validation_errors import format_validation_error

__all__ = [
    "STUDY_PRIORS_FILENAME",
    "ColumnMapping",
    "InvalidRowsError",
    "RunDirectory",
    "Source",
    "Table",
    "TextFile",
    "create_directory",
    "find_current_table",
    "format_csv",
    "format_validation_error",
    "get_natural_sort_key",
    "is_incomplete_output",
    "is_study_directory",
    "list_record_files",
    "list_visible_files",
    "order_labels",
    "parse_label_numbers",
    "read_table",
    "write_derived_files",
    "write_output_files",
    "write_table",
]
