"""A profile of the training rows, and by it the later rows that are broken or have drifted."""
