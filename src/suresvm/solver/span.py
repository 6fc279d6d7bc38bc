"""Leave-one-out margins without retraining: the span estimate of Vapnik and Chapelle (2000).

Leaving out support vector p lowers its own margin by alpha_p S_p^2, where S_p is the distance in
feature space from p to what the other free vectors span (to their affine hull, if the bias is
free). That is exact as long as no other sample changes status.

Both biases use A = K + 1 over the free vectors: the equality constraint cancels the constant, and
it makes A definite where a linear kernel alone is singular.

With no two free vectors to pin it the bias jumps, and retraining is a worse guide than the distance
to the support vectors' centroid. So that is taken instead.

Here is what each solver's own `span` must agree on.
"""

TRUSTED_MULTIPLE = 1000
"""A squared span must exceed the rounding of float32 values by this much to be right within 1%."""
RIDGE = 1e-11
"""For duplicates of different classes."""
CENTROID_SAMPLE = 512
"""A centroid needs no more vectors than this."""
