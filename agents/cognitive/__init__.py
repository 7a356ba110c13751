"""The heuristic-search model of human planning, its variants, and statistics of its searches."""

from agents.cognitive.feature_counts import count_features
from agents.cognitive.features import Feature
from agents.cognitive.policy import Cognitive
from agents.cognitive.readouts import Searches, read_searches
from agents.cognitive.tracing import DroppedFeature, Node, Trace, trace
from agents.cognitive.values import compute_heuristic_values
from agents.cognitive.variants import Variant

__all__ = [
    "Cognitive",
    "DroppedFeature",
    "Feature",
    "Node",
    "Searches",
    "Trace",
    "Variant",
    "compute_heuristic_values",
    "count_features",
    "read_searches",
    "trace",
]
