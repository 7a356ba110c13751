"""What both reinforcement-learning algorithms share: settings, the loop and the files of a run."""
