"""Seeded fuzzing of text parsers, with limits on time and memory."""

import contextlib
import random
import time
import tracemalloc

from fourinarow_env import InputError

_MAX_CPU_SECONDS_PER_INPUT = 1
_MAX_ALLOCATED_BYTES = 50_000_000


def generate_mutations(examples, fragments, count):
    """Yield `count` copies of `examples`, in which up to three short spans are replaced by `fragments`."""
    rng = random.Random(0)
    for _ in range(count):
        text = rng.choice(examples)
        for _ in range(rng.randint(1, 3)):
            start = rng.randint(0, len(text))
            text = text[:start] + rng.choice(fragments) + text[start + rng.randint(0, 4) :]
        yield text


def assert_parses_or_rejects(parse, texts):
    """Assert that `parse` returns or raises `InputError` for each of `texts`, within the limits."""
    tracemalloc.start()
    try:
        for text in texts:
            start_seconds = time.process_time()
            with contextlib.suppress(InputError):
                parse(text)
            assert time.process_time() - start_seconds < _MAX_CPU_SECONDS_PER_INPUT, text[:200]
            assert tracemalloc.get_traced_memory()[1] < _MAX_ALLOCATED_BYTES, text[:200]
    finally:
        tracemalloc.stop()
