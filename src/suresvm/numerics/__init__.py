"""Compiled loops and fast arithmetic."""

FEATURES_A_PASS = 8
"""The loop over differences takes so many at once, so its callers pad the points."""

# exp(-60) is as good as zero, and anything much smaller becomes a subnormal float32, which slows
# every product that meets it. In float64 that happens far later.
LOWEST_EXPONENT = -60.0
LOWEST_EXPONENT_IN_FLOAT64 = -300.0
