"""Formats 1 and 2, key by key. No key ever changes, whatever becomes of the class that it fills.

Format 2 only adds to format 1, so one reader takes both. A file states the lowest that holds it.
"""
