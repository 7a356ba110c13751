import json

from experiments.web.experiment.state import SessionState


def test_session_state_keeps_every_key_of_format_1():
    stored = (
        '{"step": 3, "phase": "over", "block": 1, "number": 2, "seconds": 4.0, "level": 5, "opponent": "random", '
        '"moves": [13, 4], "thinking": 0.5, "reward": -1}'
    )
    assert json.loads(SessionState.from_json(stored).to_json()).items() >= json.loads(stored).items()
