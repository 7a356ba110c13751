"""The network file format, and the rejection of invalid files."""

import dataclasses
import io
import zipfile

import numpy as np
import pytest

import agents
from agents.network.weights import ARRAY_NAMES, Weights
from fourinarow_env import InputError
from tests.agents.network.helpers import BOARDS, make_random_arrays


def write_network_file(path, **overrides):
    """Write a random network to `path`, with arrays replaced by `overrides`. An override of None omits the array."""
    arrays = {"kind": "fourinarow network", "format": 1, **make_random_arrays(), **overrides}
    np.savez(path, **{name: value for name, value in arrays.items() if value is not None})
    return path


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"format": 4}, "needs a newer fourinarow"),
        ({"format": "one"}, "not a readable"),
        ({"kind": None}, "is not a fourinarow network"),
        ({"kind": "fourinarow training checkpoint"}, "but a fourinarow training checkpoint"),
        ({"biases": None}, "has no array 'biases'"),
        ({"readout": np.ones(7)}, "line_states must be floats of shape"),
        ({"trait_readout": np.ones((2, 8))}, "trait_squares must be floats of shape"),
        ({"mixers": 1.0}, "mixers must be floats of shape"),
        ({"readout": np.array(["a"] * 8)}, "readout must be floats"),
        ({"readout": np.full(8, np.nan)}, "readout must contain only numbers between -1e6 and 1e6, got nan"),
        ({"readout": np.array([print] * 8, object)}, "Object arrays cannot be loaded"),
    ],
)
def test_invalid_file_raises_input_error_with_file_name(tmp_path, overrides, message):
    path = write_network_file(tmp_path / "invalid.npz", **overrides)
    with pytest.raises(InputError, match=f"invalid.npz.*{message}"):
        agents.make(path)


def test_corrupt_file_raises_input_error_or_loads_unchanged_weights(tmp_path):
    path = write_network_file(tmp_path / "agent.npz")
    rng = np.random.default_rng(0)
    content = path.read_bytes()
    expected = agents.make(path).log_probs(BOARDS[:3])
    error_count = 0
    for offset in rng.integers(len(content), size=400).tolist():
        is_truncated = offset % 4 == 0
        suffix = b"" if is_truncated else rng.bytes(1) + content[offset + 1 :]
        path.write_bytes(content[:offset] + suffix)
        try:
            assert np.array_equal(agents.make(path).log_probs(BOARDS[:3]), expected)
        except InputError:
            error_count += 1
    assert error_count > 200


def test_oversized_array_header_raises_input_error(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (10**15,)})
    with zipfile.ZipFile(tmp_path / "header.npz", "w") as archive:
        archive.writestr("readout.npy", header.getvalue())
    with pytest.raises(InputError, match="not a readable"):
        agents.make(tmp_path / "header.npz")


def test_oversized_archive_raises_input_error(tmp_path):
    with zipfile.ZipFile(tmp_path / "large.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("readout.npy", bytes(257 << 20))
    with pytest.raises(InputError, match="more than 256 MB"):
        agents.make(tmp_path / "large.npz")


def test_every_array_field_has_array_name():
    field_names = [field.name for field in dataclasses.fields(Weights) if field.type not in (str, int)]
    assert sorted(ARRAY_NAMES) == sorted(field_names)


def test_save_writes_released_array_names(tmp_path):
    arrays = make_random_arrays(has_stone_states=True, trait_count=2)
    Weights.from_arrays(arrays).save(tmp_path / "net.npz")
    expected = {"kind", "format", "learnt_from", "line_states", "square_states", "mixers", "biases", "readout"}
    expected |= {"stone_states", "trait_squares", "trait_biases", "trait_readout"}
    with np.load(tmp_path / "net.npz") as archive:
        assert set(archive) == expected
