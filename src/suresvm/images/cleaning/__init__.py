"""From a scanned box to its character's ink, without what the paper brought."""
