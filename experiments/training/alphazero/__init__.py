"""AlphaZero: a network learns from the searches that it guides in self-play."""
