"""A self-contained HTML report on a fitted study."""

from experiments.report.page import Report, report

__all__ = ["Report", "report"]
