"""Observed behaviour: reading the labs' files into one representation, and writing it.

See `docs/reference/files.md`.
"""

from fitting.data.dataset import TIME_UNITS_PER_SECOND, Dataset
from fitting.data.formats.board_encoding import COLOURS, format_bitboards, read_boards
from fitting.data.formats.detect import GAME_COLUMNS, FileFormat, detect_format
from fitting.data.formats.pgn import format_pgn
from fitting.data.game_table import (
    WINNER_LABELS,
    PlayedGame,
    is_game_table,
    make_finished_games_frame,
    make_games_frame,
    read_games,
    read_played_games,
)
from fitting.data.games import NO_GAME, infer_winners, reconstruct_games, reconstruct_games_from_trials
from fitting.data.histories import (
    attach_histories,
    attach_histories_if_learner,
    find_participant_games,
    is_in_playing_order,
    iterate_policies,
    validate_playing_order,
)
from fitting.data.ninarow import make_ninarow_frame, write_ninarow_directory
from fitting.data.public import PUBLIC_DATASETS, download
from fitting.data.reader import Sources, read_dataset, read_trials
from fitting.data.set_boards import get_set_board_fold, is_on_shared_board, read_set_boards
from fitting.data.trials import DEFAULT_FOLD_COUNT, ParticipantCondition, assign_unit_folds
from fitting.data.turing import MAX_RATING, NEUTRAL_RATING, read_turing_judgements
from fitting.data.writer import make_bitmask_frame, make_dataset_frame, trials_frame, write_trials

__all__ = [
    "COLOURS",
    "DEFAULT_FOLD_COUNT",
    "GAME_COLUMNS",
    "MAX_RATING",
    "NEUTRAL_RATING",
    "NO_GAME",
    "PUBLIC_DATASETS",
    "TIME_UNITS_PER_SECOND",
    "WINNER_LABELS",
    "Dataset",
    "FileFormat",
    "ParticipantCondition",
    "PlayedGame",
    "Sources",
    "assign_unit_folds",
    "attach_histories",
    "attach_histories_if_learner",
    "detect_format",
    "download",
    "find_participant_games",
    "format_bitboards",
    "format_pgn",
    "get_set_board_fold",
    "infer_winners",
    "is_game_table",
    "is_in_playing_order",
    "is_on_shared_board",
    "iterate_policies",
    "make_bitmask_frame",
    "make_dataset_frame",
    "make_finished_games_frame",
    "make_games_frame",
    "make_ninarow_frame",
    "read_boards",
    "read_dataset",
    "read_games",
    "read_played_games",
    "read_set_boards",
    "read_trials",
    "read_turing_judgements",
    "reconstruct_games",
    "reconstruct_games_from_trials",
    "trials_frame",
    "validate_playing_order",
    "write_ninarow_directory",
    "write_trials",
]
