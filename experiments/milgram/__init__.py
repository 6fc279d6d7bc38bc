"""Milgram, Cheriet and Sabourin (2005): probabilities for handwritten digits."""
