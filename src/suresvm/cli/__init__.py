"""The command line: one file a command, each of which parses, calls and prints.

Commands import the library inside their functions, so that `--help` answers at once and `predict`
loads neither scikit-learn nor Numba.
"""
