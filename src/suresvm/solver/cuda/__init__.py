"""The solver on a GPU. It stores no kernel rows, since computing them again is cheap there.

All machines advance side by side. Each round chooses their working sets (`rounds`), computes
each set's square of the kernel, optimises on it (`smo`), and updates the residuals in one pass
that never writes a kernel value to memory.
"""
