"""For the estimators that wrap another, which may be anyone's."""
