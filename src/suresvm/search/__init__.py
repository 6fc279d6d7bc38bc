"""The search for C and gamma, and the comparison of codes and decoders."""
