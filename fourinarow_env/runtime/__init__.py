"""Infrastructure that knows nothing of the game: errors, compilation, threads, random numbers and logging."""
