"""The inference engine that searches on inverse binomial sampling (IBS) estimates, and so fits any policy."""

from fitting.inference.ibs_search.engine import IBS_ENGINE, IbsSearchEngine

__all__ = ["IBS_ENGINE", "IbsSearchEngine"]
