"""scikit-learn estimators: they validate, then delegate to the layers beneath."""
