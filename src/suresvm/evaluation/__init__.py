"""Answers beside the truth: curves, and the figures that sum them up."""
