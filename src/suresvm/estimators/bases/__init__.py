"""What several estimators inherit."""
