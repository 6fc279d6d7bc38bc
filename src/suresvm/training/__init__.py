"""From labelled rows and plain settings to a finished model, with its held-out values."""
