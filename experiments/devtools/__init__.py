"""Tools for maintainers: benchmarks, and the builders of the packaged data."""
