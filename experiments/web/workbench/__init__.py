"""The application for researchers: playing, inspecting agents, and fitting their own games."""
