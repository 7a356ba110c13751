import pandas as pd
import pytest

from experiments import web
from experiments.devtools.benchmarks.web import LONG_GAMES_BLOCK
from fourinarow_env import InputError
from tests.experiments.web.experiment.client import ParticipantClient


@pytest.fixture
def unfinished_config_path(config_path):
    """An experiment whose only participant has made one move."""
    client = ParticipantClient(config_path, f'{LONG_GAMES_BLOCK}opponent = "random"')
    client.submit_answer()
    client.submit_answer(13)
    return config_path


def test_empty_table_replaces_earlier_export(unfinished_config_path):
    choices_path = unfinished_config_path.with_name("choices.csv")
    choices_path.write_text("from,before\n1,2\n")
    web.export(unfinished_config_path).save(choices_path.parent)
    assert pd.read_csv(choices_path).empty


def test_finished_option_raises_if_no_participant_has_finished(unfinished_config_path):
    with pytest.raises(InputError, match="a participant who has finished"):
        web.export(unfinished_config_path, finished=True)
