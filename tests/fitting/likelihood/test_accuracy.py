import dataclasses

import numpy as np

import agents
from experiments.simulation import simulate
from fitting.likelihood import predict_moves
from fitting.likelihood.accuracy import MODE_SAMPLE_COUNT, score_modal_moves, score_modal_predictions

POLICY = agents.Cognitive(stop_probability=1)
TRIALS = simulate(POLICY, agents.Random(), 40, progress=False).trials


@dataclasses.dataclass
class CountingPolicy:
    sample_count: int = 0

    def sample(self, boards, seeds):
        self.sample_count += len(boards)
        return POLICY.sample(boards, seeds)


def test_early_stopping_gives_the_result_of_all_samples_from_fewer():
    policy = CountingPolicy()
    expected = score_modal_predictions(predict_moves(POLICY, TRIALS, MODE_SAMPLE_COUNT, 3), TRIALS.moves)

    actual = score_modal_moves(policy, TRIALS, 3)

    assert 0.1 < expected.mean() < 0.9
    assert np.mean(actual != expected) < 0.005
    assert policy.sample_count < 0.5 * MODE_SAMPLE_COUNT * len(TRIALS)
