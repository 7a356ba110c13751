"""The torch implementation of the network, its sharding, and its agreement with the kernel."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from scipy import special

import agents
from agents.network.layers import Layers
from agents.network.trainable import LinePolicy
from agents.network.weights import Weights
from fourinarow_env import InputError, legal_mask, use_threads
from fourinarow_env.observations import encode_boards
from fourinarow_env.sb3_env import FourInARowVecEnv
from tests.agents.network.helpers import BOARDS, make_random_arrays

IS_LEGAL = legal_mask(BOARDS)


def make_random_line_policy(channel_count=32, round_count=2):
    options = {"channels": channel_count, "rounds": round_count}
    policy = MaskablePPO(LinePolicy, FourInARowVecEnv(1), policy_kwargs=options, seed=0, device="cpu").policy
    for name, array in make_random_arrays(channel_count, round_count).items():
        policy.features_extractor.weights[name].data.copy_(torch.tensor(array / 2))
    return policy


@pytest.mark.parametrize(("channel_count", "round_count"), [(32, 2), (12, 0), (48, 3)])
def test_saved_agent_matches_torch_log_probs(channel_count, round_count, tmp_path):
    policy = make_random_line_policy(channel_count, round_count)
    observations = torch.tensor(encode_boards(BOARDS))
    expected = policy.get_distribution(observations, IS_LEGAL).distribution.logits.detach()
    policy.to_agent().save(tmp_path / "agent.npz")
    log_probs = agents.make(tmp_path / "agent.npz").log_probs(BOARDS)
    np.testing.assert_allclose(log_probs[IS_LEGAL], expected[IS_LEGAL], rtol=1e-5, atol=1e-4)
    assert np.isneginf(log_probs[~IS_LEGAL]).all()


def test_traits_have_same_effect_in_kernel_and_torch(tmp_path):
    arrays = make_random_arrays(12, 2, has_stone_states=True, trait_count=2)
    tensors = {name: torch.tensor(array).float() for name, array in arrays.items()}
    traits = torch.tensor([[0.5, -1.5]]).expand(len(BOARDS), 2)
    scores, _ = Layers()(tensors, torch.tensor(encode_boards(BOARDS)).float(), traits)
    expected = special.log_softmax(np.where(IS_LEGAL, scores.numpy(), -np.inf), axis=1)

    Weights.from_arrays(arrays).save(tmp_path / "net.npz")
    log_probs = agents.make(tmp_path / "net.npz", trait_1=0.5, trait_2=-1.5).log_probs(BOARDS)
    np.testing.assert_allclose(log_probs, expected, rtol=1e-4, atol=1e-2)
    with pytest.raises(InputError, match="unknown network parameter 'trait_3'"):
        agents.make(tmp_path / "net.npz", trait_3=1)


def test_sharded_gradient_matches_unsharded_and_is_independent_of_thread_count():
    network = make_random_line_policy().features_extractor
    observations = torch.tensor(encode_boards(BOARDS)).float()
    output_weights = torch.randn(len(observations), 37)

    def compute_gradient(function, thread_count):
        with use_threads(thread_count):
            loss = (function(observations) * output_weights).sum()
            gradients = torch.autograd.grad(loss, list(network.parameters()))
        return torch.cat([gradient.ravel() for gradient in gradients])

    assert len(observations) > 256  # at least three shards
    unsharded_gradient = compute_gradient(network._evaluate_shard, thread_count=1)
    torch.testing.assert_close(compute_gradient(network, thread_count=2), unsharded_gradient, rtol=1e-3, atol=1e-2)
    assert torch.equal(compute_gradient(network, thread_count=2), compute_gradient(network, thread_count=1))


def test_line_policy_has_released_parameter_names():
    policy = MaskablePPO(LinePolicy, FourInARowVecEnv(2), device="cpu").policy
    expected = ["weights.biases", "weights.line_states", "weights.mixers", "weights.readout", "weights.square_states"]
    expected += ["value.0.weight", "value.0.bias", "value.2.weight", "value.2.bias"]
    assert [name for name, _ in policy.named_parameters()] == [f"features_extractor.{name}" for name in expected]
