"""scikit-learn's side: one file an estimator, which validates, calls and holds."""
