"""Two web applications: a workbench for playing and inspecting agents, and an experiment for participants.

They share no route, so a participant cannot request hints. Only `serve` needs the `web` extra.
"""

from experiments.web.experiment.database import release_participant
from experiments.web.experiment.export import Export, export
from experiments.web.server import serve

__all__ = ["Export", "export", "release_participant", "serve"]
