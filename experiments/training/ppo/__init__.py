"""MaskablePPO against given opponents."""
