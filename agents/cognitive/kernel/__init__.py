"""The compiled search of the cognitive model."""
