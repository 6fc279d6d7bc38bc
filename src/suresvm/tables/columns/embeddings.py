"""A column of free text, as a pretrained encoder's embedding and then its TF-IDF."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Matrix
from suresvm.tables.cells import MISSING_WORDS, to_words
from suresvm.tables.columns.base import RawColumn
from suresvm.tables.columns.text import TextColumn, terms_of
from suresvm.tables.encoders import Encoder, load_encoder, resolved


@dataclass(frozen=True, eq=False)
class EmbeddingColumn(TextColumn):
    type_name = "embedding"

    text_model: str = field(kw_only=True)
    """A name on the Hugging Face Hub, or a folder."""
    fingerprint: Floats = field(kw_only=True)
    """Some fixed texts x the dimensions of an embedding."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fingerprint.ndim != 2:
            raise ValueError(f"The text column {self.name!r} needs its encoder's fingerprint.")

    @classmethod
    def detect(cls, raw: RawColumn) -> Self | None:
        with progress.silenced():
            return cls.fit(raw) if raw.text_model and TextColumn.detect(raw) else None

    @classmethod
    def fit(cls, raw: RawColumn) -> Self:
        if raw.text_model is None:
            raise ValueError(f"An embedding of column {raw.name!r} needs a text_model.")
        with progress.silenced():
            words, name = TextColumn.fit(raw), resolved(raw.text_model)
        fingerprint = load_encoder(name, may_download=True).fingerprint
        return cls(words.name, words.terms, words.idf, text_model=name, fingerprint=fingerprint)

    def using(self, text_model: str) -> Self:
        """The user has named this one, and so agrees to its download."""
        column = replace(self, text_model=resolved(text_model))
        column.encoder(may_download=True)
        return column

    def encoder(self, may_download: bool = False) -> Encoder:
        encoder = load_encoder(self.text_model, may_download)
        if not encoder.matches(self.fingerprint):
            raise ValueError(
                f"The text model {self.text_model!r} is not the one that column {self.name!r} was "
                "trained with. Give a copy of that one with --text-model, or train again."
            )
        return encoder

    @property
    def n_dimensions(self) -> int:
        return self.fingerprint.shape[1]

    @property
    def feature_names(self) -> list[str]:
        own = [f"{self.name}: embedding {k}" for k in range(self.n_dimensions)]
        return own + super().feature_names

    @property
    def role(self) -> str:
        return f"{super().role}, and its embedding by {self.text_model}"

    def recognises(self, word: str) -> bool:
        """An encoder needs no word of the training rows."""
        return bool(terms_of(word))

    def count_unknown(self, texts: Sequence[str], are_training: bool) -> list[int]:
        return [0] * len(texts)

    def encode_sparsely(self, cells: Any, rows: Any) -> Matrix:
        from scipy.sparse import csr_array, hstack

        texts, positions = to_words(cells)
        is_filled = np.array([text.casefold() not in MISSING_WORDS for text in texts])
        vectors = np.zeros((len(texts), self.n_dimensions))
        vectors[is_filled] = self.encoder().embed(texts[is_filled].tolist())
        with progress.silenced():
            words = super().encode_sparsely(cells, rows)
        return hstack([csr_array(vectors)[positions], words], format="csr")
