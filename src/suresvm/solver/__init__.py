"""Binary SVM duals, solved side by side on one store of kernel rows.

With signs y and costs C, a machine's coefficients b = y * alpha solve

    minimise  b'Kb / 2 - y'b    subject to    0 <= y_i b_i <= C_i,    sum(b) = 0.

The residual r = y - Kb is the negative gradient. The solution is optimal when no coefficient that
can rise has a larger residual than one that can fall; the largest such difference is the *gap*,
LIBSVM's stopping criterion. Free coefficients then all have r = bias.

With the bias in the kernel (K + 1, no equality constraint) the problem is the same one with an
extra, unbounded coefficient -sum(b), for a *phantom* sample of sign 0 that is orthogonal to all
others and has K = 1. Its residual, sum(b), is the bias. One solver therefore serves both machines.
"""
