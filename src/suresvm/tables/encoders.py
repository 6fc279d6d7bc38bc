"""Pretrained sentence encoders, by sentence-transformers."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, blocks
from suresvm.runtime.imports import require

# An encoder is known by what it makes of these. Unlike a hash of its files, that survives saving it
# anew, and covers its tokenizer, its pooling and its longest input. Model files depend on them.
_PROBES = (
    "The quick brown fox jumps over the lazy dog.",
    "WHERE is my Parcel?! It cost 1,234.56 on 7 May; see example.org/help",
    "Übermäßig schön, très déçu, ¿qué tal? Привет, 你好, こんにちは 🙂",
    " ".join(f"item {number} of a long list," for number in range(200)),
)
_ROUNDING = 1e-4  # processors differ by a hundredth of this
_TEXTS_A_STEP, _TEXTS_KEPT = 1024, 20_000


class Encoder:
    def __init__(self, model: Any) -> None:
        self._model, self._lock = model, threading.Lock()
        self._recent: dict[str, Floats] = {}
        self.fingerprint = self._encoded(_PROBES)

    def matches(self, fingerprint: Floats) -> bool:
        own = self.fingerprint
        return own.shape == fingerprint.shape and bool(abs(own - fingerprint).max() < _ROUNDING)

    def embed(self, texts: Sequence[str]) -> Floats:
        """Of length 1. The latest are kept, since a fit asks for the same texts several times."""
        with self._lock:
            new = sorted(set(texts) - self._recent.keys(), key=lambda text: (len(text), text))
            with progress.task("Encoding the texts", len(new)) as advance:
                for part in blocks(len(new), _TEXTS_A_STEP):
                    self._recent.update(zip(new[part], self._encoded(new[part]), strict=True))
                    advance(len(new[part]))
            vectors = [self._recent[text] for text in texts]
            if new and len(self._recent) > len(texts) + _TEXTS_KEPT:
                self._recent = dict(zip(texts, vectors, strict=True))
        return np.reshape(vectors, (len(texts), self.fingerprint.shape[1]))

    def _encoded(self, texts: Sequence[str]) -> Floats:
        options = {"normalize_embeddings": True, "show_progress_bar": False}
        return np.asarray(self._model.encode(list(texts), **options), np.float32)


def resolved(name: str | Path) -> str:
    """A folder by its whole path, so that a model file finds it from anywhere."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else str(name)


def load_encoder(name: str, may_download: bool) -> Encoder:
    """From a folder or the computer's cache. It never runs code that comes with a model."""
    folder = Path(name)
    versions = tuple(file.stat().st_mtime_ns for file in folder.rglob("*") if folder.is_dir())
    try:
        return _loaded(name, versions, True)
    except (OSError, ValueError) as error:
        cause = error
    if may_download and not folder.is_dir():
        progress.notice(f"Downloading the text model {name!r}.")
        try:
            _loaded(name, versions, False)
            return _loaded(name, versions, True)
        except (OSError, ValueError) as error:
            cause = error
    if may_download or folder.is_dir():
        raise ValueError(f"Cannot load the text model {name!r}: {str(cause).splitlines()[0]}")
    raise ValueError(
        f"The model needs the text model {name!r}, which is not on this computer. To download it, "
        "give its name with --text-model (text_model= of load); or give the folder of a copy."
    )


@lru_cache(2)
def _loaded(name: str, versions: tuple[int, ...], is_offline: bool) -> Encoder:
    """`versions` tell a folder from its earlier self."""
    library = require("sentence_transformers", "text")
    from transformers.utils import logging

    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        options = {"local_files_only": is_offline, "trust_remote_code": False, "device": "cpu"}
        return Encoder(library.SentenceTransformer(name, **options))
    finally:
        if had_bars:
            logging.enable_progress_bar()
