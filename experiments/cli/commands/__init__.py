"""The command handlers, by theme. `experiments.cli.application` registers them."""
