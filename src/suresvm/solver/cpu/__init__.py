"""All machines side by side on the processor's cores, from one store of kernel rows.

With the bias in the kernel, the problem is the free-bias one with an extra, unbounded coefficient
-sum(b), for a *phantom* sample of sign 0 that is orthogonal to all others and has K = 1. Its
residual, sum(b), is the bias. So the same loops serve both kinds of machine.
"""
