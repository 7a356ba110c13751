"""Behaviour cloning of human moves."""
