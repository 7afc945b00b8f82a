"""Reads a passage as the parts that get copied: sentences, and the items of a long list."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from medgate.extract import Entity
from medgate.search.passages import Passage, sentences
from medgate.search.words import stems

_TELLING = 40
"""A sentence this long stands alone, and was copied. A shorter one may have been written twice."""
_FEWEST_ITEMS, _LEAD_WORDS = 5, 4
_ITEM_START = re.compile(r"[,;] ")
_REFERS_BACK = re.compile(r"(It|They|This|These|Results?|Findings?|Show(s|ed)|Impression)\b")


class Clause(NamedTuple):
    said: tuple[object, ...]
    """Equal for two that say the same."""
    length: int
    terms: frozenset[str]
    """Its stems and concepts."""
    is_clinical: bool
    """It names an entity other than a time."""
    is_telling: bool
    leans: bool
    """It goes with the one before, as in "Chest X-ray was done. Clear." or "warfarin, 5 mg"."""


def parts_of(text: str) -> list[str]:
    return [part for sentence in sentences(text) for part in _items(sentence)]


def clauses_of(passage: Passage, entities: Sequence[Entity]) -> Iterator[Clause]:
    section, end = passage.section, passage.start
    for sentence in sentences(passage.text):
        is_list = len(items := _items(sentence)) > 1
        # Whether the list is of what was started or of what was stopped.
        lead = sentence.split()[:_LEAD_WORDS] if is_list else []
        for text in items:
            start = section.index(text, end)
            starts_line, end = "\n" in section[end:start], start + len(text)
            named = [one for one in entities if start <= one.start < end]
            is_clinical = any(one.type != "TEMPORAL" for one in named)
            is_short = len(text) < _TELLING
            leans = not is_clinical if is_list else is_short or bool(_REFERS_BACK.match(text))
            yield Clause(
                (*lead, text.rstrip("."), *((one.negated, one.experiencer) for one in named)),
                len(text),
                frozenset([*stems(text), *(one.concept for one in named)]),
                is_clinical,
                is_telling=is_list or not is_short,
                leans=leans and not starts_line,
            )


def _items(sentence: str) -> list[str]:
    items = _ITEM_START.split(sentence)
    return items if len(items) >= _FEWEST_ITEMS else [sentence]
