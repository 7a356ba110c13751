"""The schemas of stored records."""

import base64
import dataclasses
import json
import math
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest

import fitting
from fitting import Parameter, Settings
from fitting.inference.settings import describe_settings
from fitting.models.fingerprint import describe_parameter
from fitting.results.fits_frame import make_fits_frame
from fitting.results.records import RESERVED_PARAMETER_NAMES, Fit, FitRecord, PriorRecord
from fourinarow_env import InputError

FORMAT_1_PATH = Path(__file__).parent / "format_1.json"
DRAWS_DOCUMENT = {
    "shape": [1, 2],
    "values": {"a": base64.b64encode(struct.pack("<2d", 0.1, 7)).decode()},
    "population_means": {},
}


def make_fit_document(**overrides):
    document = json.loads(FORMAT_1_PATH.read_bytes())
    document["fit"] |= {"prior": "", "intervals": {}, "posterior": {}, "engine": "", "diagnostics": {}, "draws": None}
    header = {"format": 2, "version": document.pop("version"), "engine": "ibs"}
    document = header | {key: value for key, value in document.items() if key != "format"}
    document["fit"] |= overrides
    return document


def encode_document(document):
    return json.dumps(document, indent=1).encode()


@pytest.mark.parametrize(("cls", "describe"), [(Settings, describe_settings), (Parameter, describe_parameter)])
def test_every_field_has_a_stored_key(cls, describe):
    field_names = [field.name for field in dataclasses.fields(cls)]
    instance = SimpleNamespace(**{name: name for name in field_names})
    assert sorted(describe(instance).values()) == sorted(field_names)


def test_every_record_field_has_an_alias():
    for schema in (FitRecord, PriorRecord):
        assert all(field.alias for field in schema.model_fields.values())
    for field in dataclasses.fields(Fit):
        assert field.type.__metadata__[0].alias in {*RESERVED_PARAMETER_NAMES, "diagnostics"}


@pytest.mark.parametrize(
    "overrides",
    [
        {"participant": "007", "condition": "é"},
        {"test_nll": math.inf, "test_nll_se": 0.0},
        {"fold": None, "test_nll": None, "test_nll_se": None},
        {"parameters": {"a": 20, "b": 20.0, "c": 1e-07, "d": 0.1 + 0.2, "e": -0.0}},
        {"prior": "humans", "intervals": {"a": [0, 1.5]}, "posterior": {"a": [-0.1, 1.5], "b": "a"}},
        {"engine": "emulator", "diagnostics": {"r_hat": 1.01}, "draws": DRAWS_DOCUMENT},
    ],
)
def test_fit_record_round_trips_exactly(overrides):
    content = encode_document(make_fit_document(**overrides))
    assert FitRecord.decode_json(content).encode_json() == content


def test_prior_record_of_format_1_keeps_every_value():
    document = {"format": 1, "version": "0.1.0", "seed": 0, "settings": {"repeats": 8}, "model": {"name": "main"}}
    document |= {"fold": None, "ranges": {"b": [0.1, 2.0], "a": [1e-07, 3.0, -0.5]}, "sources": "ab cd"}
    content = encode_document(document)
    record = PriorRecord.decode_json(content)
    assert record.engine == "ibs"
    assert json.loads(record.encode_json()) == document | {"engine": "ibs", "units": []}


def test_fits_frame_has_the_released_columns():
    document = make_fit_document(parameters={"a": 1.0}, prior="humans", intervals={"a": [0.0, 2.0]})
    fit = FitRecord.decode_json(encode_document(document)).fit
    assert ",".join(make_fits_frame([fit]).columns) == (
        "participant,condition,model,fold,a,train_nll,train_nll_se,test_nll,test_nll_se,train_moves,test_moves,"
        "chance_nll,beats_chance,on_bound,seconds,prior,a_low,a_high,posterior"
    )


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ([], "expected a JSON object"),
        ({"format": 1}, "version is missing"),
        (make_fit_document(train_nll="low"), "fit.train_nll .*number"),
        (make_fit_document(draws=DRAWS_DOCUMENT | {"shape": [2, 2]}), "fit.draws .*shape"),
        (make_fit_document(unknown=1), "fit.unknown"),
        (make_fit_document() | {"model": {}}, "model .*'name'"),
        (make_fit_document() | {"format": 3, "unknown": 1}, "newer format, so upgrade"),
    ],
)
def test_invalid_record_raises_a_one_line_error(tmp_path, document, cause):
    (tmp_path / "fits").mkdir()
    (tmp_path / "fits/invalid.json").write_bytes(encode_document(document))
    with pytest.raises(InputError, match=rf"invalid\.json: .*{cause}") as raised:
        fitting.read_fits(tmp_path)
    assert "\n" not in str(raised.value)
