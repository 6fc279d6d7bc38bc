"""Choosing among models: the search for C and gamma, mixtures, and the comparison of methods."""
