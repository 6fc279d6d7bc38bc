"""Saved models: our own file, LIBSVM's files, and earlier releases' pickles."""
