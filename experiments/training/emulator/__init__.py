"""Training an emulator of a model's move probabilities, on moves that the model simulates."""
