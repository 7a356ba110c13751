"""The tasks `consent`, `instructions`, `quiz` and `questionnaire`."""

import json

from experiments import web
from fitting.data import ParticipantCondition
from fitting.regression.covariates import read_covariates
from fitting.storage import read_table
from tests.experiments.web.experiment.client import ParticipantClient

SCREENING_CONFIG = """
farewell = "Your code is C4R9."
block = [
    {task = "consent", instructions = "Form", exit_url = "http://localhost/declined"},
    {task = "quiz", exit_url = "http://localhost/failed?id={participant}"},
]
"""
QUESTIONNAIRE_CONFIG = """
[[block]]
task = "questionnaire"
question = [
    {name = "age", kind = "number", text = "Age?", min = -5, max = 120},
    {name = "hand", kind = "choice", text = "Hand?", options = ["left", "right"]},
    {name = "chess", kind = "scale", text = "Chess?", options = ["never", "at times", "often"]},
    {name = "comment", kind = "text", text = "Comments?", required = false},
]
"""


def test_early_exits_have_their_own_link_and_no_completion_code(config_path):
    declining_client = ParticipantClient(config_path, SCREENING_CONFIG)
    assert declining_client.submit_answer(None).status_code == 400
    declining_client.submit_answer(0)
    failing_client = declining_client.join_as("bob")
    passing_client = declining_client.join_as("cy")
    for client, last_attempt in ((failing_client, [1, 1, 0]), (passing_client, [1, 1, 1])):
        for answer in (1, [0, 1, 1], last_attempt):
            client.submit_answer(answer).raise_for_status()

    assert declining_client.view["url"] == "http://localhost/declined"
    assert failing_client.view["url"] == "http://localhost/failed?id=bob"
    assert not any("C4R9" in text for text in declining_client.response_texts + failing_client.response_texts)
    assert "C4R9" in passing_client.view["text"]
    assert failing_client.submit_answer([1, 1, 1]).status_code == 400
    participants = web.export(config_path).participants
    assert participants.status.tolist() == ["declined", "screened_out", "finished"]
    assert participants.consented.notna().tolist() == [False, True, True]
    assert participants.quiz_failures.tolist()[1:] == [2, 1]
    assert web.export(config_path, finished=True).participants.participant.tolist() == ["cy"]


def test_quiz_view_does_not_depend_on_the_answers(tmp_path):
    views = []
    for answer in ("yes", "no"):
        question = f'{{text = "Won?", board = "XXXX{"." * 29}OOO", options = ["yes", "no"], answer = "{answer}"}}'
        views.append(
            ParticipantClient(tmp_path / f"{answer}.toml", f'[[block]]\ntask = "quiz"\nquestion = [{question}]').view
        )
    assert views[0] == views[1]
    assert "winner" not in json.dumps(views[0])


def test_standard_instructions_illustrate_each_direction(config_path):
    pages = ParticipantClient(config_path, '[[block]]\ntask = "instructions"').view["pages"]
    lines = [page["board"]["line"] for page in pages[1:]]
    assert [line[1] - line[0] for line in lines] == [1, 9, 10]


def test_questionnaire_is_validated_and_exported_as_covariates(config_path):
    client = ParticipantClient(config_path, QUESTIONNAIRE_CONFIG)
    invalid_answers = (
        None,
        [30],
        [None, 0, 0, ""],
        [121, 0, 0, ""],
        [True, 0, 0, ""],
        [30, 2, 0, ""],
        [30, 0, 0, "x" * 1001],
    )
    for answer in invalid_answers:
        assert client.submit_answer(answer).status_code == 400
    client.submit_answer([-1.5, 1, 2, '=1+1, "a"\nb\0'])
    client.join_as("007").submit_answer([30, 0, 0, None])

    web.export(config_path).save(config_path.parent)
    path = config_path.with_name("participants.csv")
    units = [ParticipantCondition(participant_id, "any") for participant_id in ("ann", "007")]
    covariates = read_covariates(path, ["age", "hand", "chess"], units)
    assert covariates.to_numpy().tolist() == [[-1.5, "right", 3], [30, "left", 1]]
    assert read_table(path, ["comment"]).get_text("comment") == ["", '=1+1, "a" b']
    assert "'=1+1" in path.read_text()
