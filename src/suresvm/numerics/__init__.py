"""Compiled loops and fast arithmetic."""

FEATURES_A_PASS = 8
"""The loop over differences takes so many at once, so its callers pad the points."""
