"""The heuristic value function that the cognitive model, MCTS and alpha-beta share."""
