"""What the tests of the Gymnasium environments share."""

from agents import Cognitive

SHALLOW_PLANNER = Cognitive(stop_probability=0.2)


def sample_legal_actions(masks, rng):
    """Return a uniformly random legal action for each of `masks`."""
    return (masks * rng.random(masks.shape)).argmax(axis=-1)
