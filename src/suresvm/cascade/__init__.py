"""Fit the first stage of a cascade to a model that is trained already."""
