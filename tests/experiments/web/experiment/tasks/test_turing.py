import pytest

from experiments import web
from fitting.data import read_turing_judgements
from fourinarow_env import InputError
from tests.experiments.web.experiment.client import SEGMENTS_CSV, ParticipantClient

CONFIG = '[[block]]\ntask = "turing"\nsegments = "segments.csv"'


def test_observer_sees_one_segment_of_each_pair_and_export_is_readable(config_path):
    config_path.with_name("segments.csv").write_text(SEGMENTS_CSV)
    first_client = ParticipantClient(config_path, f"seed = 1\n{CONFIG}")
    expected_rows = []
    for observer_id in ("p1", "p2", "p3"):
        client = first_client.join_as(observer_id)
        client.submit_answer()
        for _ in range(4):
            segment = client.view["moves"]
            is_human = segment[-1] == 22
            client.submit_answer()
            assert client.submit_answer(50).status_code == 400
            assert client.submit_answer(51).json()["correct"] == is_human
            client.submit_answer()
            expected_rows.append([observer_id, len(segment), is_human])
        assert not any(word in text for text in client.response_texts[2:] for word in ("human", "people", "models"))

    web.export(config_path).save(config_path.parent)
    judgements = read_turing_judgements(config_path.with_name("turing_judgements.csv"))
    assert judgements[["observer", "length", "is_human"]].to_numpy().tolist() == expected_rows
    assert judgements.groupby("observer").is_human.sum().tolist() == [2, 2, 2]
    assert judgements.segment.nunique() > 4
    assert web.export(config_path).turing_judgements.groupby("observer").pair.nunique().tolist() == [4, 4, 4]


@pytest.mark.parametrize(
    ("row", "message"),
    [("13,13,4", "illegal move"), ("13,,4", "at least one move"), ("a,1,2", "start must be squares")],
)
def test_invalid_segment_names_its_line(config_path, row, message):
    config_path.with_name("segments.csv").write_text(f"{SEGMENTS_CSV}{row}\n")
    with pytest.raises(InputError, match=rf"block 1: .*segments\.csv, line 6: .*{message}"):
        ParticipantClient(config_path, CONFIG)
