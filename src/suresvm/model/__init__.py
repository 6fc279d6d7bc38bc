"""A fitted model as immutable arrays, and prediction from it without scikit-learn."""
