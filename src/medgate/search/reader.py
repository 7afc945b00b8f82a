"""Finds the entities and vectors of text, taking from the store what it already has."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from medgate.extract import Extraction, Extractor
from medgate.search.embedding import DIMENSIONS, Embedder, Vectors


class Memory(Protocol):
    """Results by the text that they are of. They equal what would be computed anew."""

    def extractions(self, sections: Collection[str]) -> Mapping[str, Extraction]: ...

    def vectors(self, model: str, texts: Collection[str]) -> Mapping[str, bytes]: ...

    def unembedded(self, model: str, source: str, keys: Collection[str]) -> Collection[str]:
        """The stored documents among these whose vectors are still to be computed."""


@dataclass(frozen=True)
class Reader:
    extractor: Extractor
    embedder: Callable[[], Embedder | None] = lambda: None
    memory: Memory | None = None

    def extractions(self, sections: Collection[str]) -> dict[str, Extraction]:
        known = self.memory.extractions(sections) if self.memory else {}
        return {text: known.get(text) or self.extractor.extract(text) for text in sections}

    def vectors(self, embedder: Embedder, texts: Sequence[str]) -> Vectors:
        known = dict(self.memory.vectors(embedder.name, texts)) if self.memory else {}
        if missing := list({*texts} - known.keys()):
            known.update(zip(missing, map(bytes, embedder(missing)), strict=True))
        rows = b"".join(known[text] for text in texts)
        return np.frombuffer(rows, np.float16).reshape(-1, DIMENSIONS)
