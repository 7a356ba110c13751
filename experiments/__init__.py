"""The `fourinarow` command, and the simulations, analyses, training and web applications that it runs.

Import from the submodules. This module imports nothing, so that `fourinarow --help` starts quickly.
"""
