"""A small convolutional network that says how likely each word is to name a person or place."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from medgate.deid.features import (
    DILATIONS,
    LABELS,
    REACH,
    gap_feature,
    link_features,
    word_features,
    written_words,
)
from medgate.deid.text import Text
from medgate.deid.vocabulary import DATA

Floats = NDArray[np.float32]
_WORDS_AT_ONCE = 4096
_LONGEST_REMEMBERED = 200


class Tags(NamedTuple):
    """Only for the words that have some chance of being identifiers, by index."""

    chance: dict[int, float]
    by_label: dict[int, list[float]]
    """The chance of each of `LABELS`."""
    continues: set[int]
    """Words that belong to the same name as the word before."""


class _Network:
    def __init__(self) -> None:
        # On matrices this small, BLAS threads only wait on each other: on a busy machine, for up
        # to thirty times as long as the work takes.
        threadpool_limits(1, "blas")
        with np.load(DATA / "tagger.npz") as stored:
            words = stored["words"].tobytes().decode().split()
            self.rows = {word: row for row, word in enumerate(words, start=1)}
            self.meanings = stored["meanings"]
            self.weights: dict[str, Floats] = {
                name: stored[name].astype(np.float32)
                for name in stored.files
                if name not in ("words", "meanings")
            }

    def scores(self, text: Text, first: int, after: int) -> Floats:
        weights, words = self.weights, text.words[first:after]
        distinct: dict[str, int] = {}
        which = [
            distinct.setdefault(word, len(distinct)) for word in written_words(text, first, after)
        ]
        meanings = self.meanings[[self.rows.get(word.lower(), 0) for word in distinct]]
        vectors = weights["features"][np.array(list(map(word_features, distinct)))].sum(axis=1)
        vectors += meanings.astype(np.float32) @ weights["meaning"]
        state: Floats = vectors[which]
        state += weights["features"][list(map(gap_feature, text.gaps[first:after]))]
        state += weights["features"][link_features(words)]
        width = state.shape[1]
        for layer, step in enumerate(DILATIONS):
            parts = state @ weights[f"layer{layer}"]
            change = parts[:, width : 2 * width] + weights[f"bias{layer}"]
            change[step:] += parts[:-step, :width]
            change[:-step] += parts[step:, 2 * width :]
            state += np.maximum(change, 0, out=change)
        return state @ weights["output"] + weights["output_bias"]


_network = cache(_Network)


def tag(text: Text, least: float) -> Tags:
    """Never change the result. Charts repeat the names of tests and drugs, so those are kept."""
    is_short = len(text.original) <= _LONGEST_REMEMBERED
    return _remembered(text.original, least) if is_short else _tagged(text, least)


@lru_cache(maxsize=1 << 14)
def _remembered(original: str, least: float) -> Tags:
    return _tagged(Text(original), least)


def _tagged(text: Text, least: float) -> Tags:
    tags = Tags({}, {}, set())
    for start in range(0, len(text.words), _WORDS_AT_ONCE):
        first = max(0, start - REACH)
        scores = _network().scores(
            text, first, min(len(text.words), start + _WORDS_AT_ONCE + REACH)
        )
        scores = scores[start - first :][:_WORDS_AT_ONCE]
        labels = scores[:, : len(LABELS)]
        chances = np.exp(labels - labels.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        likely = np.flatnonzero(chances[:, 0] <= 1 - least)
        indexes = (likely + start).tolist()
        tags.chance.update(zip(indexes, (1 - chances[likely, 0]).tolist(), strict=True))
        tags.by_label.update(zip(indexes, chances[likely].tolist(), strict=True))
        tags.continues.update((likely[scores[likely, -1] > 0] + start).tolist())
    return tags
