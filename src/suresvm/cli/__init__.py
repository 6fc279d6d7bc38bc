"""The command line.

Commands import the library inside their functions, so that `--help` answers at once and `predict`
loads only what it needs.
"""
