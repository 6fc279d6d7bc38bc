"""Data files. Reading runs one way: bytes, rows, column roles, arrays."""
