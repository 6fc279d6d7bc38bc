"""Column types: one class each, which accepts a raw column or declines it, and then encodes it."""

from suresvm.runtime.imports import load_entry
from suresvm.tables.columns.base import Column

# The first that accepts a column gets it. The last takes any.
_TABLE = (
    "dates:DateColumn",
    "bands:BandColumn",
    "embeddings:EmbeddingColumn",
    "text:TextColumn",
    "categories:CategoryColumn",
    "numbers:NumberColumn",
)
_TYPES: list[type[Column]] = [load_entry(__name__, entry) for entry in _TABLE]
BY_NAME = {kind.type_name: kind for kind in _TYPES}
