"""How near in meaning some words are to each of a chart's names."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medgate.chat.gatekeeper.other_names import names_no_one
from medgate.extract.vocabulary import DATA, singular
from medgate.graph.terms import STOP_WORDS, WORD, terms

Embed = Callable[[Sequence[str]], NDArray[Any]]
"""Gives a unit vector for each text."""
Scores = NDArray[np.float32]

_SENSE = slice(80)
"""The part of the tagger's vector for a word that says what it means."""
_BY_SPELLING = 0.25
_SHORTEST_CLIPPING = 3
_MOST_WORDS = _LONGEST_WORD = 40


def likeness(
    words: Sequence[str], telling: Sequence[str], names: Sequence[str], embed: Embed | None
) -> Scores:
    """From about 0 to 1 for each name. `telling` are those of the words that are not phrasing."""
    words, telling = (
        [one[:_LONGEST_WORD] for one in each[:_MOST_WORDS]] for each in (words, telling)
    )
    senses = _sense(" ".join(filter(names_no_one, telling)))
    scores: Scores = np.array([_sense(name) @ senses for name in names], np.float32)
    if embed and (sentence := " ".join(filter(names_no_one, words))):
        vectors = np.array([_vector(embed, name) for name in names])
        scores = 0.25 * scores + 0.75 * (vectors @ _vector(embed, sentence))
    spelled = [any(_shortens(word, name) for word in telling) for name in names]
    return scores + _BY_SPELLING * np.array(spelled, np.float32)


def _shortens(word: str, name: str) -> bool:
    """As "neb" does "Home nebulizer", and "SNF" does "Admission to skilled nursing facility"."""
    if terms(word)[0] in STOP_WORDS:
        return False
    parts, initials = _spelling(name)
    return (len(word) >= _SHORTEST_CLIPPING and f" {''.join(terms(word))}" in parts) or (
        len(word) > (1 if word.isupper() else 2) and word.lower() in initials
    )


@lru_cache(maxsize=20_000)
def _spelling(name: str) -> tuple[str, str]:
    words = [word for word in terms(name) if word not in STOP_WORDS]
    return " " + " ".join(words), "".join(word[0] for word in words)


@lru_cache(maxsize=20_000)
def _vector(embed: Embed, name: str) -> Scores:
    return np.asarray(embed([name])[0], np.float32)


@lru_cache(maxsize=20_000)
def _sense(text: str) -> Scores:
    """The mean of its words' vectors, which need no model."""
    rows, vectors = _word_vectors()
    words = (word for word in WORD.findall(text.lower()) if terms(word)[0] not in STOP_WORDS)
    forms = ((singular(word), re.sub("(ing|ed|est|ly)$", "", word)) for word in words)
    chosen = vectors[[rows.get(whole) or rows.get(root, 0) for whole, root in forms]]
    return _unit(_unit(chosen.astype(np.float32)).sum(axis=0))


def _unit(vectors: Scores) -> Scores:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6))


@cache
def _word_vectors() -> tuple[dict[str, int], NDArray[np.int8]]:
    """Row 0, for a word that has none, is all zeros."""
    with np.load(DATA / "tagger.npz") as stored:
        words = stored["words"].tobytes().decode().split()
        return {word: row for row, word in enumerate(words, 1)}, stored["meanings"][:, _SENSE]
