"""What the writers make, before it becomes JSON."""

from typing import Self


class Object:
    """One of the format's objects: its type, its fields, and the first format that has it."""

    def __init__(self, tag: str, /, **fields: object) -> None:
        self.tag = tag
        self.fields = fields
        self.since = 1

    def in_format_2(self) -> Self:
        self.since = 2
        return self
