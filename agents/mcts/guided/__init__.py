"""MCTS with priors and values from an evaluator, as in AlphaZero. `docs/models/alphazero.md` has the definition."""
