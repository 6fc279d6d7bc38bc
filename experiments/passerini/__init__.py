"""Passerini, Pontil and Frasconi (2002): tuning the width of coded kernel machines."""
