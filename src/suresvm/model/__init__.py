"""A fitted model as immutable arrays, and prediction from it with NumPy alone."""
