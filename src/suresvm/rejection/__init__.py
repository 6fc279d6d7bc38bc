"""From probabilities to decisions: which rows to accept, and how to set the threshold."""
