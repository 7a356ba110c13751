"""Benchmarks against other implementations. `docs/evidence/performance.md` has the method and the results."""
