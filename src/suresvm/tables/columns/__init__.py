"""Column types."""
