"""LIBSVM's files of models and of ranges."""
