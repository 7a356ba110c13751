"""The packaged data, and the fitted players and the ladder that are built from it."""
