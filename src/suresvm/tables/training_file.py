"""What was found out about the file that a model was trained on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingFile:
    """Later files are read the same way, unless they plainly differ. None is unknown."""

    separator: str | None = None
    has_header: bool | None = None
    decimal_marks: str = ""
    """Those that its numbers were read with: none, "." or ",", or both."""
    group: str | None = None
    """The column of groups."""
    weight: str | None = None
