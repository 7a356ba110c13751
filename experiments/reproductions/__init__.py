"""Reproductions of the published results from the authors' data.

`docs/evidence/reproductions.md` reports the outcomes.
"""

from experiments.reproductions.run import Reproduction, reproduce

__all__ = ["Reproduction", "reproduce"]
