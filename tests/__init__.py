"""A package of its own, so that no installed package called `tests` can hide it from worker processes."""
