"""Format 1, key by key. Its keys never change, whatever becomes of the classes that they fill."""
