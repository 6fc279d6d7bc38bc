"""The migrations of what earlier releases stored. No other code knows their names and shapes."""
