"""Estimators to and from a model file's two halves: the model, and the recipe."""
