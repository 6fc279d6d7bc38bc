"""Compiled loops and fast arithmetic."""
