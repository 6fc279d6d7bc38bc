"""suresvm beside its peers. Run `python -m benchmarks --help`."""

TABLE_PARTS = ("small", "clean", "business", "million")
