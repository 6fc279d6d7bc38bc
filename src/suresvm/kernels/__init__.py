"""Kernel values: their formulas, blocked products, and the store that all machines share."""
